return [=[
# Devices

## hpxcl.device(name?: string): Device
Finds a device, or raises `not_found` or `unavailable`. With no name it takes the one in the
environment variable `HPXCL_DEVICE`, or else this machine's best.

| Name | Device |
|---|---|
| `"cuda"`, `"opencl"` | The best of that back end |
| `"cuda:1"`, `"opencl:0"` | By its number, from 0 |
| `"gpu"`, `"cpu"` | The best of that type |
| `"tcp://host:7070"`, `"host:7070"`, `"ipc://path"` | The best of the node there |
| `"tcp://host:7070/cuda:0"` | One of that node's, by any name above |
| `"all"` | The group of this machine's devices of the best kind |
| `"cluster"` | The group of those of every node in `HPXCL_NODES` |

## hpxcl.devices(filter?: DeviceFilter): Device[]
Lists the devices of this machine, with the best one first.

## record DeviceFilter
- `backend?: "cuda"|"opencl"` Only this back end's.
- `type?: "gpu"|"cpu"|"accelerator"` Only this type.
- `min_version?: string` The least compute capability or OpenCL version, such as `"8.0"`.

## hpxcl.group(devices: Device[], options?: GroupOptions): Device
Makes one device out of up to 4,096, local or remote; a group among them stands for its members. Its
kernels are cut into parts for those members, and each holds only the data that its parts touch. Its
buffers refuse `pointer` and `publish`. See [Groups](groups.md).

## record GroupOptions
- `weights?: number[]` Each device's share of the work, relative to the others'. They are equal by
  default, and some may be 0.

## class Device: Object
A GPU or processor, here or on a node, or a group of them. There is one object for each, so `==`
compares devices.

## device.id: string
What `hpxcl.device` takes to find it again, such as `"cuda:0"` or `"tcp://host:7070/cuda:0"`. A
group that `hpxcl.group` made has an id such as `"group:0"`, which finds it while it lasts.

## device.name: string
The model, as its driver calls it.

## device.backend: "cuda"|"opencl"
The driver that runs it, on whichever machine it is. A group gives its first member's.

## device.type: "gpu"|"cpu"|"accelerator"
The kind of hardware; for a group, its first member's.

## device.is_local: boolean
False if it, or any member, is reached through a node.

## device.members: Device[]?
A group's devices, in order; nil for any other device.

## device:info(): DeviceInfo
Its properties and limits.

## record DeviceInfo
- `id: string` As `device.id`.
- `name: string` As `device.name`.
- `vendor: string` Who made it.
- `backend: string` As `device.backend`.
- `type: string` As `device.type`.
- `version: string` The compute capability or the OpenCL version, such as `"9.0"`.
- `driver: string` The driver's version.
- `memory: integer` Bytes in all.
- `max_allocation: integer` Most bytes in one buffer.
- `shared_memory: integer` Most bytes of shared (local) memory for one block.
- `compute_units: integer` Multiprocessors or cores.
- `clock_mhz: integer` Their top speed.
- `max_block: integer` Most work-items in one block.
- `max_block_x: integer` Most of them along x.
- `max_block_y: integer` Most of them along y.
- `max_block_z: integer` Most of them along z.
- `fp64: boolean` Whether it has 64-bit floats.
- `atomics64: boolean` Whether it has atomic operations on 64-bit elements.

## device:memory(): MemoryUse
How much of its memory hpxcl holds.

## record MemoryUse
- `used: integer` Bytes in buffers and in copies of arrays.
- `pooled: integer` Bytes that were freed and are kept for reuse. They give way when needed.
- `total: integer` Bytes that the device has.

## device:queue(): Queue
Makes a queue on this device.

## device:wait()
Waits until the operations issued so far on this device have ended.

## device:cancel(): boolean
Cancels the unfinished operations that this script has issued on the device, as `future:cancel`
does, and tells whether there were any.

## class Queue: Object
Operations with the same `queue` option run in the order of issue, even if they share no data. On
CUDA it is a stream. Transfers overlap with kernels without queues. But a script's kernels on one
device run one after another, so give a slow one a queue of its own to let others pass it.

## queue.device: Device
The device that it belongs to.

## queue:wait()
Waits until the operations given to it so far have ended.

## hpxcl.stats(): Stats
What this Lua state has done so far. Subtract two readings to see what some code costs.

## record Stats
- `launches: integer` Kernels launched.
- `compiles: integer` Programs compiled.
- `pending: integer` Operations that have yet to end.
- `pooled: integer` Bytes of the host's memory that were freed and are kept for reuse, for a second.
- `uploaded: integer` Bytes copied from the host to devices.
- `downloaded: integer` Bytes copied from devices to the host.
- `sent: integer` Bytes sent to nodes.
- `received: integer` Bytes received from nodes.
]=]
