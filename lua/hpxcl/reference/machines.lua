return [=[
# Other machines

## hpxcl.connect(endpoint: string, options?: ConnectOptions): Node
Opens a connection to the *node* at `tcp://host:port` or `ipc://path`: a process that runs
`hpxcl serve`. Both sides must have the same key, or this raises `denied`. Once a connection has
ended, all that was made through it raises `disconnected`, even after you connect again.

## record ConnectOptions
- `key?: string` The key file's path. By default `HPXCL_KEY`, or else `~/.config/hpxcl/key`.
- `encrypt?: boolean` False, like `HPXCL_ENCRYPT=0`, is for a node that has encryption off.
- `timeout?: number` Seconds without contact after which the node counts as gone; 10 by default.

## class Node: Object
A connection to a node.

## node.endpoint: string
Where it is.

## node:devices(filter?: DeviceFilter): Device[]
Lists the node's devices, with the best one first.

## node:device(name?: string): Device
One of them, named as for `hpxcl.device`; by default the best.

## node:status(): table
What `hpxcl status` shows: the node's `version`, `host`, `pid` and `uptime`, and lists of its
`devices`, its `clients` and what is `published`. A client has `pending` requests, of which `queued`
have not started; `age` is the seconds that its oldest running operation has had, or 0. One that is
no longer `connected` is listed until its work has ended.

## node:close()
Lets the issued work finish, fetches any part of an array that exists only there, and disconnects.

## hpxcl.cluster(options?: ClusterOptions): Cluster
Connects to many nodes at once.

## record ClusterOptions: ConnectOptions
- `nodes?: string|string[]` Endpoints, or the path of a host file or of a `--register` folder. By
  default `HPXCL_NODES`.
- `count?: integer` How many must answer within `timeout`: by default all that are listed, or one
  from a folder.
- `timeout?: number` Seconds to wait for them; 10 by default. The connections' own stays at 10.

## class Cluster
A list of nodes.
@field [integer] Node

## cluster:devices(filter?: DeviceFilter): Device[]
The devices of all of its nodes.

## cluster:close()
Closes all of its nodes, as `<close>` does.

## hpxcl.serve(options?: ServeOptions): Server
Makes this script a node as well. Requests are answered whenever the script waits. Anyone who holds
the key can run native code in this process.

## record ServeOptions
- `bind?: string` Where to listen; `tcp://127.0.0.1:7070` by default. Port `*` takes a free one.
- `advertise?: string` The host or endpoint that others should use, if it is another.
- `key?: string` The key file's path, as for `connect`. The file is made if there is none.
- `encrypt?: boolean` False sends data in the clear. The key is still checked.
- `memory?: integer|string` The most to use of each device: bytes, or a size such as `"8G"`.
- `timeout?: number` A silent client is dropped after its own `timeout`, or at most this;
  300 seconds by default.
- `grace?: number` The seconds that work may go on before it is cancelled: after a signal to `run`,
  and for writes to published data by a client that has gone. 10 by default.
- `log?: boolean` Report connections and refusals on standard error.

## class Server: Object
A node inside this script. It serves until it is closed.

## server.endpoint: string
What clients should connect to.

## server.bound: string
What it listens on, with the real port.

## server:run(on_ready?: function)
Calls `on_ready`, then serves until SIGTERM or SIGINT, gives the accepted work its `grace`, cancels
the rest, and closes. It raises `device_lost` if a device fails.

## buffer:publish(name?: string): string
Leaves a buffer on its node for other scripts, even after this one has ended, and returns its
address. It first waits for the operations on it. A name that is in use raises. To publish what is
on a local device, call `hpxcl.serve` first.

Between scripts, operations happen in the order in which they reach the node; so await a write
before you tell another script to read.

## variable:publish(name?: string): string
The same for a variable.

## program:publish(name?: string): string
The same for a program.

## kernel:publish(name?: string): string
The same for a kernel.

## hpxcl.open(address: string): any
The buffer, variable, program or kernel that was published under this address.

## node:open(name: string): any
The same, by its name on this node.

## node:published(): string[]
The names of what is published there, sorted.

## node:unpublish(name: string)
Frees the name. Scripts that have opened the object can go on using it.

## variable:changed(old: number|table): Future
For a published variable: a future of its value, as soon as that is something other than `old`.
]=]
