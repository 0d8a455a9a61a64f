// The packet layer of the KD serial protocol, from the guest's side.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:net';
import { KD_PACKET } from './kd-structures';

export const Packet = { manipulate: 2, debugIo: 3, acknowledge: 4, reset: 6, stateChange: 7, fileIo: 11 };

const PACKET_LEADER = 0x30303030;
const CONTROL_PACKET_LEADER = 0x69696969;
const BREAKIN_PACKET_BYTE = 0x62;
const PACKET_TRAILING_BYTE = 0xaa;
const INITIAL_PACKET_ID = 0x80800000;
/** Marks the first packet that a kernel sends after it has started. */
const SYNC_PACKET_ID = 0x800;

/** Emits `reset`, `break` and `packet`. While `silent`, it hears nothing. */
export class KdLink extends EventEmitter {
  silent = false;
  private socket;
  private id = INITIAL_PACKET_ID;
  private unread = Buffer.alloc(0);
  private readonly server = createServer({ noDelay: true }, (socket) => {
    this.socket = socket;
    socket.on('error', () => undefined);
    socket.on('data', (bytes) => {
      if (!this.silent) this.receive(bytes);
    });
  });

  /** Returns the connection string. */
  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `com:ipport=${this.server.address().port},port=127.0.0.1`;
  }

  close() {
    this.socket?.destroy();
    this.server.close();
  }

  private write(PacketLeader, PacketType, PacketId, body = Buffer.alloc(0)) {
    const Checksum = body.reduce((sum, byte) => sum + byte, 0);
    const header = KD_PACKET.encode({ PacketLeader, PacketType, ByteCount: body.length, PacketId, Checksum });
    const trailer = Buffer.from(PacketLeader === PACKET_LEADER ? [PACKET_TRAILING_BYTE] : []);
    this.socket.write(Buffer.concat([header, body, trailer]));
  }

  restart() {
    this.id = INITIAL_PACKET_ID + SYNC_PACKET_ID;
  }

  send(type, ...parts) {
    this.write(PACKET_LEADER, type, this.id, Buffer.concat(parts));
    this.id = ((this.id & ~SYNC_PACKET_ID) ^ 1) >>> 0;
  }

  private take(count) {
    const taken = this.unread.subarray(0, count);
    this.unread = this.unread.subarray(count);
    return taken;
  }

  private receive(bytes) {
    this.unread = Buffer.concat([this.unread, bytes]);
    while (this.unread.length) {
      const isData = this.unread[0] === (PACKET_LEADER & 0xff);
      if (!isData && this.unread[0] !== (CONTROL_PACKET_LEADER & 0xff)) {
        if (this.take(1)[0] === BREAKIN_PACKET_BYTE) this.emit('break');
        continue;
      }
      if (this.unread.length < KD_PACKET.size) return;
      const { PacketType, ByteCount, PacketId } = KD_PACKET.decode(this.unread);
      const size = KD_PACKET.size + (isData ? ByteCount + 1 : 0);
      if (this.unread.length < size) return;
      const packet = this.take(size);
      if (isData) {
        this.write(CONTROL_PACKET_LEADER, Packet.acknowledge, PacketId);
        this.emit('packet', PacketType, packet.subarray(KD_PACKET.size, -1));
      } else if (PacketType === Packet.reset) {
        this.id = INITIAL_PACKET_ID;
        this.write(CONTROL_PACKET_LEADER, Packet.reset, 0);
        this.emit('reset');
      }
    }
  }
}
