-- How a room is stored. Each of the room's scripts begins with this.

local records = KEYS[1] -- hash: a RECORD for each buyer
local line = KEYS[2]    -- sorted set: those who are SORTED, by place
local seats = KEYS[3]   -- sorted set: the passes that count against the stock, by until when
local state = KEYS[4]   -- string: the `room` of round.lua, packed

-- A stage; 1 after a first pass; a place; and when the next call is overdue, or the pass lapses.
local RECORD = '>BBI7I6'
local STRANGER, SORTED, UNSORTED, ASIDE, SERVED = 0, 1, 2, 3, 4

local AFTER_THE_DRAW, NO_PLACE = 2 ^ 48, 2 ^ 52

local kept = redis.call('GET', state)
local room = kept and cmsgpack.unpack(kept)

