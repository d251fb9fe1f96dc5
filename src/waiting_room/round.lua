-- One round of a waiting room: takes the latest stock, sets aside those who have left, and serves
-- a batch of visits. Times are in milliseconds on the database's clock.
--
-- There is a seat for each unit on offer. The free ones are kept for the front of the line, and
-- each is taken at its buyer's next visit, so a pass starts to run only when it is handed over.
--
-- A step in a sorted set of millions costs several times all the rest of a visit, and few of those
-- millions will ever be served. So far from the front a rank is estimated from the place, and an
-- entrant to the draw is only recorded, to be sorted if the line ever gets near them.

local now, read_at = tonumber(ARGV[1]), tonumber(ARGV[2])
local units, stock = tonumber(ARGV[3]), tonumber(ARGV[4])
local drawn, had_entrants = ARGV[5] == '1', ARGV[6] == '1'
local least_retry, lifetime = tonumber(ARGV[7]), ARGV[8]
local pass_time, patience, max_waiting = tonumber(ARGV[9]), tonumber(ARGV[10]), tonumber(ARGV[11])
-- Redis 6.2 would otherwise give every call the same random numbers.
math.randomseed(tonumber(ARGV[12]))
local visits, FIRST_BUYER = ARGV[13], 14 -- a VISIT for each of the buyers that follow

-- An action; with ENTER_DRAW the buyer's number, and with SPENT when the pass lapses.
local VISIT, VISIT_BYTES = '>BI8', 9
local ENTER_DRAW, JOIN, POLL, LOOK, ORDERED, REFUSED, SPENT = 0, 1, 2, 3, 4, 5, 6
-- A status; a position, or when the pass lapses; and the seconds until the next call.
local ANSWER = '>BI8B'
local WAITING, ADMITTED, READMITTED, UNKNOWN, FULL = 0, 1, 2, 3, 4

-- How many ranks beyond the free seats are exact. The rest are sorted when half of these are gone.
local EXACT = 20000
local LONG_RETRY, PLACES_PER_RETRY_SECOND, PAGE = 30, 500, 500
-- Those near the front call every second or two, so this is time for them to show their tickets.
local REGROUPING = 3000
-- An order's commit shows in any reading of the stock that is taken this long after its answer.
local SETTLING = 250

local call, encode, decode = redis.call, struct.pack, struct.unpack
local floor, min, max = math.floor, math.min, math.max

-- Eviction may take one key and leave the rest. The room then starts again, as after a flush.
local is_whole = room and call('ZCARD', line) == room.waiting - room.unsorted
  and (room.waiting + room.aside == 0 or call('EXISTS', records) == 1)
if not is_whole then
  call('UNLINK', records, line)
end
room = is_whole and room or {
  read_at = 0, units = 0, opens_at = drawn and had_entrants and now + REGROUPING or 0,
  entrants = 0, arrivals = 0, admitted = 0, -- so far: by the draw, after it, and with a pass
  waiting = 0, unsorted = 0, aside = 0,     -- now
  horizon = NO_PLACE,                       -- nobody who is UNSORTED has a lower place
  sort_cursor = '0', sweep_at = 0, swept = 0,
}

-- Replicas read the stock at different moments. Seats are given up only as of the newest reading,
-- so a unit that has been ordered always counts as either taken or spoken for.
if read_at > room.read_at then
  call('ZREMRANGEBYSCORE', seats, '-inf', read_at)
  room.read_at, room.units = read_at, units
end
local free = drawn and now >= room.opens_at and max(room.units - call('ZCARD', seats), 0) or 0

-- A call costs more than most commands do, so records are written together.
local changed, changes, change_count = {}, {}, 0

local function save(buyer, stage, has_had_turn, place, time)
  local record = encode(RECORD, stage, has_had_turn, place, time)
  changed[buyer], changes[change_count + 1], changes[change_count + 2] = record, buyer, record
  change_count = change_count + 2
end

local function write_changes()
  if change_count > 0 then
    call('HSET', records, unpack(changes, 1, change_count))
    change_count = 0
  end
end

local function count_before(place)
  return call('ZCOUNT', line, '-inf', string.format('(%d', place))
end

local function sort_page()
  local cursor, page = unpack(call('HSCAN', records, room.sort_cursor, 'COUNT', PAGE))
  for i = 1, #page, 2 do
    local stage, has_had_turn, place, due = decode(RECORD, page[i + 1])
    -- A scan may give a field twice.
    if stage == UNSORTED and call('ZADD', line, place, page[i]) == 1 then
      save(page[i], SORTED, has_had_turn, place, due)
      room.unsorted = room.unsorted - 1
    end
  end
  write_changes()
  room.sort_cursor = cursor
  if room.unsorted == 0 then
    room.horizon = NO_PLACE
  end
end

local function set_aside(buyer, has_had_turn, place)
  call('ZREM', line, buyer)
  room.waiting = room.waiting - 1
  if room.aside < max_waiting then
    room.aside = room.aside + 1
    save(buyer, ASIDE, has_had_turn, place, 0)
  elseif has_had_turn == 1 then
    save(buyer, SERVED, 1, 0, 0)
  else
    call('HDEL', records, buyer)
  end
end

-- Looks at one page of the line. Returns whether more must be looked at to fill the free seats.
local function sweep_page()
  local page = call('ZRANGE', line, room.swept, room.swept + PAGE - 1)
  for i, record in ipairs(#page > 0 and call('HMGET', records, unpack(page)) or {}) do
    local _, has_had_turn, place, due = decode(RECORD, record)
    if due < now then
      set_aside(page[i], has_had_turn, place)
    else
      room.swept = room.swept + 1
    end
  end
  write_changes()
  if #page == PAGE and room.swept < free then
    return true
  end
  room.swept, room.sweep_at = 0, now + 1000
  return false
end

-- Nobody is passed over until a seat has stood free for a while.
local more_to_do = false
if free == 0 then
  room.swept, room.sweep_at = 0, 0
elseif room.sweep_at == 0 then
  room.sweep_at = now + patience
elseif now >= room.sweep_at then
  more_to_do = sweep_page()
end

-- Sorting is left to rounds that no buyer is waiting for.
if drawn and room.unsorted > 0 and count_before(room.horizon) < free + EXACT / 2 then
  if visits == '' then
    sort_page()
  end
  more_to_do = more_to_do or room.unsorted > 0
end

-- Places before `edge` are near the front, and have exact ranks.
local edge, reach = room.horizon, (drawn and free or stock) + EXACT
if room.waiting - room.unsorted > reach then
  edge = min(edge, tonumber(call('ZRANGE', line, reach, reach, 'WITHSCORES')[2]))
end
local near = count_before(edge)

-- About how many have ever had a place up to this one. The draw spreads its numbers evenly.
local function issued_up_to(place)
  return room.entrants * min(place / AFTER_THE_DRAW, 1) + max(place - AFTER_THE_DRAW, 0)
end

local function estimate_rank(place)
  local first, last = issued_up_to(edge), room.entrants + room.arrivals
  local share = (issued_up_to(place) - first) / max(last - first, 1)
  return near + floor(share * (room.waiting - near - 1) + 0.5)
end

-- Puts a buyer in line at `place`, or moves them there. Returns their new stage.
local function enter(buyer, stage, place)
  if stage == ASIDE then
    room.aside = room.aside - 1
  elseif place < AFTER_THE_DRAW then
    room.entrants = room.entrants + 1
  end
  if stage ~= SORTED then
    room.waiting = room.waiting + 1
    if not drawn and place >= edge and place < AFTER_THE_DRAW then
      room.unsorted, room.horizon = room.unsorted + 1, min(room.horizon, place)
      return UNSORTED
    end
  end
  call('ZADD', line, place, buyer)
  if place < edge then
    near = near + 1
  end
  return SORTED
end

local function admit(buyer)
  local lapses_at = now + pass_time
  call('ZREM', line, buyer)
  call('ZADD', seats, lapses_at, buyer)
  save(buyer, SERVED, 1, 0, lapses_at)
  free, near, room.waiting, room.admitted = free - 1, near - 1, room.waiting - 1, room.admitted + 1
  return ADMITTED, lapses_at, 0
end

-- From half of `seconds` to half as much again, or a crowd that came at once would return at once.
local function about(seconds)
  local half = floor(seconds / 2)
  return seconds + math.random(-half, half)
end

local function retry_seconds(position)
  if drawn then
    return about(min(max(least_retry, 1 + floor(position / PLACES_PER_RETRY_SECOND)), LONG_RETRY))
  end
  -- Here `least_retry` is the time to the start, whose first second must not take the whole crowd.
  local retry = about(LONG_RETRY)
  return retry < least_retry and retry
    or max(least_retry, 1) + math.random(0, min(floor(room.waiting / 1000), 8))
end

local function serve_in_line(buyer, action, stage, has_had_turn, place)
  local position = 0
  if drawn then
    local is_near = place < edge
    local rank = is_near and call('ZRANK', line, buyer) or estimate_rank(place)
    if is_near and rank < free and action ~= LOOK then
      return admit(buyer)
    end
    position = max(rank - free, 0) + 1
  end
  local retry = retry_seconds(position)
  if action ~= LOOK then
    save(buyer, stage, has_had_turn, place, now + retry * 1000 + patience)
  end
  return WAITING, position, retry
end

local function serve(buyer, record, action, number)
  if action == ORDERED or action == REFUSED then
    call('ZADD', seats, 'XX', 'LT', now + (action == ORDERED and SETTLING or patience), buyer)
    return UNKNOWN, 0, 0
  end
  local stage, has_had_turn, place, time = STRANGER, 0, 0, 0
  if record then
    stage, has_had_turn, place, time = decode(RECORD, record)
  end
  if action == SPENT then
    -- Word of an earlier pass must not cost the buyer a later one.
    if stage == SERVED and time == number then
      call('ZADD', seats, 'XX', 'LT', now + SETTLING, buyer)
      save(buyer, SERVED, 1, 0, 0)
    end
    return UNKNOWN, 0, 0
  end
  local is_in_line = stage == SORTED or stage == UNSORTED
  local has_place = is_in_line or stage == ASIDE
  if stage == SERVED and time > now then
    return READMITTED, time, 0
  elseif action == LOOK and not is_in_line or action == POLL and stage == STRANGER then
    return UNKNOWN, 0, 0
  elseif not has_place and room.waiting >= max_waiting then
    return FULL, 0, 0
  end

  local new_place = place
  if action == ENTER_DRAW and has_had_turn == 0 then
    new_place = number
  elseif not has_place then
    room.arrivals = room.arrivals + 1
    new_place = AFTER_THE_DRAW + room.arrivals
  end
  if not is_in_line or new_place ~= place then
    stage = enter(buyer, stage, new_place)
  end
  return serve_in_line(buyer, action, stage, has_had_turn, new_place)
end

local answers = {}
for i, record in ipairs(visits ~= '' and call('HMGET', records, unpack(ARGV, FIRST_BUYER)) or {}) do
  local buyer = ARGV[FIRST_BUYER + i - 1]
  local action, number = decode(VISIT, visits, (i - 1) * VISIT_BYTES + 1)
  answers[i] = encode(ANSWER, serve(buyer, changed[buyer] or record, action, number))
end

write_changes()
call('SET', state, cmsgpack.pack(room))
for _, key in ipairs(KEYS) do
  call('EXPIRE', key, lifetime)
end
return { more_to_do and 1 or 0, table.concat(answers) }
