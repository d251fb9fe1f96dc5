-- One round of a waiting room: takes the latest stock, sets aside those who have left, and serves
-- a batch of visits. Times are in milliseconds on the database's clock.
--
-- There is a seat for each unit on offer. The free ones are kept for the front of the line, and
-- each is taken at its buyer's next visit, so a pass starts to run only when it is handed over.

local line = KEYS[1]  -- sorted set: who is waiting, by place
local due = KEYS[2]   -- hash: by when each of them should have called again
local aside = KEYS[3] -- hash: the places of those who did not, kept for their return
local turns = KEYS[4] -- hash: when the last pass of each buyer who has had one lapses
local seats = KEYS[5] -- sorted set: the passes that count against the stock, by until when
local state = KEYS[6] -- hash: the fields read below, and `admitted`

local now, read_at, units = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local drawn, had_entrants = ARGV[4] == '1', ARGV[5] == '1'
local least_retry, lifetime = tonumber(ARGV[6]), ARGV[7]
local pass_time, patience, max_waiting = tonumber(ARGV[8]), tonumber(ARGV[9]), tonumber(ARGV[10])
local FIRST_VISIT = 11 -- then a buyer, an errand and a number from the draw (or '') for each

local WAITING, ADMITTED, READMITTED, UNKNOWN, FULL = 0, 1, 2, 3, 4
local AFTER_THE_DRAW = 2 ^ 48
local MAX_RETRY, PLACES_PER_RETRY_SECOND, SWEEP_PAGE = 30, 500, 500
-- Those near the front call every second or two, so this is time for them to show their tickets.
local REGROUPING = 3000
-- An order's commit shows in any reading of the stock that is taken this long after its answer.
local SETTLING = 250

local call = redis.call
local kept = call('HMGET', state, 'read_at', 'units', 'opens_at', 'arrivals', 'sweep_at', 'swept')
local opens_at = tonumber(kept[3]) or (drawn and had_entrants and now + REGROUPING or 0)
local arrivals, sweep_at, swept = tonumber(kept[4]) or 0, tonumber(kept[5]) or 0, tonumber(kept[6]) or 0

-- Replicas read the stock at different moments. Seats are given up only as of the newest reading,
-- so a unit that has been ordered always counts as either taken or spoken for.
if read_at > (tonumber(kept[1]) or 0) then
  call('ZREMRANGEBYSCORE', seats, '-inf', read_at)
else
  read_at, units = kept[1], tonumber(kept[2])
end
local free = drawn and now >= opens_at and math.max(units - call('ZCARD', seats), 0) or 0

-- Looks at one page of the line. Returns whether more must be looked at to fill the free seats.
local function sweep()
  local page = call('ZRANGE', line, swept, swept + SWEEP_PAGE - 1)
  local deadlines = #page > 0 and call('HMGET', due, unpack(page))
  local room_aside = max_waiting - call('HLEN', aside)
  for i, buyer in ipairs(page) do
    if (tonumber(deadlines[i]) or 0) < now then
      if room_aside > 0 then
        room_aside = room_aside - call('HSET', aside, buyer, call('ZSCORE', line, buyer))
      end
      call('ZREM', line, buyer)
      call('HDEL', due, buyer)
    else
      swept = swept + 1
    end
  end
  if #page == SWEEP_PAGE and swept < free then
    return true
  end
  swept, sweep_at = 0, now + 1000
  return false
end

-- Nobody is passed over until a seat has stood free for a while.
local more_to_sweep = false
if free == 0 then
  swept, sweep_at = 0, 0
elseif sweep_at == 0 then
  sweep_at = now + patience
elseif now >= sweep_at then
  more_to_sweep = sweep()
end

local size, admitted, deadlines = call('ZCARD', line), 0, {}

-- A call costs more than most commands do, so what is known of the joiners is fetched together.
local joiners = {}
for i = FIRST_VISIT, #ARGV, 3 do
  if ARGV[i + 1] == 'join' then
    joiners[#joiners + 1] = ARGV[i]
  end
end

-- Some fields of a hash, false where there is none. Others are fetched when they are read.
local function fetch(hash, buyers)
  local fields = {}
  local values = #buyers > 0 and call('HMGET', hash, unpack(buyers))
  for i, buyer in ipairs(buyers) do
    fields[buyer] = values[i]
  end
  return setmetatable(fields, { __index = function(_, buyer) return call('HGET', hash, buyer) end })
end
local turn_of, place_of = fetch(turns, joiners), fetch(aside, joiners)

-- Puts a buyer in line, or leaves them where they are if that is better. Returns a refusal, or else
-- nothing and their rank if that is plain.
local function enter(buyer, errand, number, has_had_turn)
  local place = place_of[buyer]
  if place then
    call('HDEL', aside, buyer)
    place_of[buyer] = false
  elseif errand == 'poll' and not has_had_turn then
    return UNKNOWN
  elseif size >= max_waiting and not call('ZSCORE', line, buyer) then
    return FULL
  end
  local is_last = false
  if number ~= '' and not has_had_turn then
    place = number
  elseif not place then
    arrivals, is_last = arrivals + 1, true
    place = string.format('%d', AFTER_THE_DRAW + arrivals)
  end
  local added = call('ZADD', line, 'LT', place, buyer)
  size = size + added
  return nil, is_last and added == 1 and size - 1
end

local function admit(buyer)
  local lapses_at = now + pass_time
  call('ZREM', line, buyer)
  call('HDEL', due, buyer)
  call('HSET', turns, buyer, lapses_at)
  turn_of[buyer] = lapses_at
  call('ZADD', seats, lapses_at, buyer)
  free, size, admitted = free - 1, size - 1, admitted + 1
  return ADMITTED, lapses_at, 0
end

local function retry_seconds(position)
  local by_place = 1 + math.floor(position / PLACES_PER_RETRY_SECOND)
  local retry = math.min(math.max(least_retry, by_place), MAX_RETRY)
  -- Or a whole crowd would call in the first second of the sale.
  return drawn and retry or retry + math.random(0, math.min(math.floor(size / 1000), 8))
end

-- Returns a standing; a position, or when the pass lapses; and the seconds until the next call.
local function serve(buyer, errand, number)
  if errand == 'ordered' or errand == 'refused' then
    call('ZADD', seats, 'XX', 'LT', now + (errand == 'ordered' and SETTLING or patience), buyer)
    return UNKNOWN, 0, 0
  end
  local rank = errand ~= 'join' and call('ZRANK', line, buyer)
  if not rank then
    local lapses_at = tonumber(turn_of[buyer])
    if lapses_at and lapses_at > now then
      return READMITTED, lapses_at, 0
    end
    if errand == 'look' then
      return UNKNOWN, 0, 0
    end
    local refusal, plain_rank = enter(buyer, errand, number, lapses_at)
    if refusal then
      return refusal, 0, 0
    end
    rank = drawn and (plain_rank or call('ZRANK', line, buyer)) or 0
  end
  if rank < free and errand ~= 'look' then
    return admit(buyer)
  end
  local position = drawn and math.max(rank - free, 0) + 1 or 0
  local retry = retry_seconds(position)
  if errand ~= 'look' then
    deadlines[#deadlines + 1] = buyer
    deadlines[#deadlines + 1] = retry
  end
  return WAITING, position, retry
end

local answers = {}
for i = FIRST_VISIT, #ARGV, 3 do
  answers[#answers + 1] = struct.pack('>BI8B', serve(ARGV[i], ARGV[i + 1], ARGV[i + 2]))
end

if #deadlines > 0 then
  -- There are few distinct deadlines, and formatting one costs as much as storing it.
  local texts = {}
  for i = 2, #deadlines, 2 do
    local retry = deadlines[i]
    texts[retry] = texts[retry] or string.format('%d', now + retry * 1000 + patience)
    deadlines[i] = texts[retry]
  end
  call('HSET', due, unpack(deadlines))
end
if admitted > 0 then
  call('HINCRBY', state, 'admitted', admitted)
end
call('HSET', state, 'read_at', read_at, 'units', units, 'opens_at', opens_at,
  'arrivals', arrivals, 'sweep_at', sweep_at, 'swept', swept)
for _, key in ipairs(KEYS) do
  call('EXPIRE', key, lifetime)
end
return { more_to_sweep and 1 or 0, table.concat(answers) }
