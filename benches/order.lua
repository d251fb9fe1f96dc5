-- For wrk: the benchmark's own request, with a new buyer and key each time.
local function name()
  local function part() return math.random(0, 0xffffffff) end
  return string.format("%08x-%08x-%08x-%08x0", part(), part(), part(), part())
end

local template
function init(args)
  math.randomseed(os.time())
  wrk.headers["Authorization"] = "Bearer " .. args[1]
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Idempotency-Key"] = "%s"
  local body = '{"buyer":"%s","lines":[{"sku":"' .. args[2] .. '","quantity":1}]}'
  local sized = wrk.format("POST", "/v1/orders", nil, body:format(name()))
  template = sized:match("^.-\r\n\r\n") .. body
end

function request()
  return template:format(name(), name())
end
