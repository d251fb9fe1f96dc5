-- Removes every trace of one buyer from a room, and keeps its counts true.

local buyer = ARGV[1]
local record = redis.call('HGET', records, buyer)
redis.call('HDEL', records, buyer)
redis.call('ZREM', line, buyer)
redis.call('ZREM', seats, buyer)

if record and room then
  local stage = struct.unpack(RECORD, record)
  if stage == ASIDE then
    room.aside = room.aside - 1
  elseif stage == SORTED then
    room.waiting = room.waiting - 1
  elseif stage == UNSORTED then
    room.waiting, room.unsorted = room.waiting - 1, room.unsorted - 1
    room.horizon = room.unsorted > 0 and room.horizon or NO_PLACE
  end
  redis.call('SET', state, cmsgpack.pack(room), 'KEEPTTL')
end
