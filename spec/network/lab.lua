-- Hosts in network namespaces, each joined by a veth pair to a router in one more.
--
-- The namespaces have no names and no link to this machine's network. Each is held by a sleeping
-- process, and goes when that does.
local process = require "spec.support.process"
local support = require "spec.network.support"

local lab = {}

local PATH = { PATH = os.getenv "PATH" .. ":/usr/sbin:/sbin" }

local function joined(words, ...)
  return table.move({ ... }, 1, select("#", ...), #words + 1, { table.unpack(words) })
end

--- Whether this user may make namespaces and veth pairs.
function lab.is_permitted()
  local probe = "unshare -rn ip link add name one type veth peer name two"
  return process.has "nsenter" and process.run(probe, { env = PATH }).status == 0
end

local Host = {}
Host.__index = Host

local function new_host(maker)
  local holder = support.own(process.start(joined(maker, "sh", "-c", "echo made; exec sleep 600")))
  holder:wait_for "made"
  local prefix = { "nsenter", "-t", holder.pid, "-U", "-n", "--preserve-credentials" }
  return setmetatable({ pid = holder.pid, prefix = prefix }, Host)
end

function Host:run(format, ...)
  local command = joined(self.prefix, "sh", "-ec", format:format(...))
  local result = process.run(command, { env = PATH })
  assert(result.status == 0, result.stderr)
end

--- Starts a node on this host's address.
function Host:serve()
  return support.start { prefix = self.prefix, bind = ("tcp://%s:*"):format(self.address) }
end

function Host:script(source, args) return support.script(source, args, { prefix = self.prefix }) end

--- Pulls the host's cable.
function Host:cut_off() self.router:run("ip link set to%d down", self.number) end

function Host:plug_in() self.router:run("ip link set to%d up", self.number) end

--- From now on this host's packets for `other` vanish, as behind a firewall.
function Host:lose_packets_to(other)
  local nobody = ("10.77.%d.99"):format(self.number)
  self:run("ip neighbour replace %s lladdr 02:00:00:00:00:99 dev eth0", nobody)
  self:run("ip route add %s via %s", other.address, nobody)
end

--- Returns `count` hosts that all reach each other.
function lab.hosts(count)
  local router, hosts = new_host { "unshare", "-rn" }, {}
  router:run "echo 1 > /proc/sys/net/ipv4/ip_forward"
  for number = 1, count do
    local host = new_host(joined(router.prefix, "unshare", "-n"))
    local gateway = ("10.77.%d.1"):format(number)
    host.router, host.number, host.address = router, number, ("10.77.%d.2"):format(number)
    router:run("ip link add name to%d type veth peer name eth0 netns %d", number, host.pid)
    router:run("ip address add %s/24 dev to%d", gateway, number)
    host:plug_in()
    host:run("ip link set lo up; ip link set eth0 up; ip address add %s/24 dev eth0", host.address)
    host:run("ip route add default via %s", gateway)
    hosts[number] = host
  end
  return table.unpack(hosts)
end

return lab
