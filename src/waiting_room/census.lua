-- The buyers in line, the passes that count against the stock at ARGV[1], and all passes so far.

room = room or { waiting = 0, admitted = 0 }
return { room.waiting, redis.call('ZCOUNT', seats, ARGV[1], '+inf'), room.admitted }
