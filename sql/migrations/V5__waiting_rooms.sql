-- What a waiting room must keep when Redis is lost. The line itself is in Redis.

-- A queued sale's draw. `drawn_at` is set once, when the sale is first seen to have started: from
-- then on the seed is public, and so no later arrival may be shuffled by it.
CREATE TABLE stockade.draws (
    sale       text COLLATE "C" PRIMARY KEY REFERENCES stockade.sales ON DELETE CASCADE,
    seed       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    drawn_at   timestamptz
);

-- Signs passes and tickets, so that every replica can check them without asking anyone.
CREATE TABLE stockade.signing_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret   bytea NOT NULL
);
INSERT INTO stockade.signing_key (secret)
VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));
