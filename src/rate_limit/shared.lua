-- The generic cell rate algorithm. Each key holds the time, in microseconds, at which its subject
-- will have a whole burst again, and expires soon after. Returns a `y` or an `n` for each key.
local cost, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local lifetime = string.format('%d', burst / 1000 + 2)
-- Most subjects start from a whole burst, and formatting a number is a large part of a call.
local from_whole = string.format('%d', now + cost)

local stored, charged, verdicts = redis.call('MGET', unpack(KEYS)), {}, {}
for i, key in ipairs(KEYS) do
  local whole_at = math.max(charged[key] or tonumber(stored[i]) or 0, now) + cost
  if whole_at - now <= burst then
    redis.call('SET', key, whole_at == now + cost and from_whole or whole_at, 'PX', lifetime)
    charged[key], verdicts[i] = whole_at, 'y'
  else
    verdicts[i] = 'n'
  end
end
return table.concat(verdicts)
