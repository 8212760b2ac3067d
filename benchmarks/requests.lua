-- Posts the lines of a file in turn. Given a mean pause in ms, each connection waits a random time between requests.
local requests, sent = {}, 0

function init(arguments)
   for body in io.lines(arguments[1]) do
      requests[#requests + 1] = wrk.format("POST", nil, nil, body)
   end
   pause_ms = tonumber(arguments[2])
end

function request()
   sent = sent + 1
   return requests[sent % #requests + 1]
end

if os.getenv("PAUSING") == "1" then
   function delay()
      return math.floor(0.5 - pause_ms * math.log(1 - math.random()))
   end
end

function done(summary, latency)
   local errors = summary.errors
   local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
   print(summary.requests, failed, summary.duration, latency:percentile(50), latency:percentile(99))
end
