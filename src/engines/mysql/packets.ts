/**
 * Sends one request over a `mysql2` connection, and gives the answer's packets as bytes. The client would otherwise make
 * a string of every value, which is the larger part of an extract's time, and it has no way to give the binlog's rows.
 */
import { EventEmitter } from 'node:events';

const [END, ERROR] = [0xfe, 0xff];
/** A row may also start with the byte `END`, but then it is longer than this. */
const LONGEST_END_PACKET = 8;
const HEADER_BYTES = 4;
const BATCH_BYTES = 1 << 18;

/** The parts of the client's connection and packets through which it runs its own commands. */
export interface CommandQueue {
  clientEncoding: string;
  addCommand(command: object): void;
  _resetSequenceId(): void;
  writePacket(packet: { buffer: Buffer; length(): number; writeHeader(sequence: number): void }): void;
  pause(): void;
  resume(): void;
}

interface Packet {
  buffer: Buffer;
  offset: number;
  end: number;
  asError(encoding: string): Error;
}

/** The client calls `execute` once to start the command and then for each packet, and `onResult` if the connection fails. */
export class Exchange extends EventEmitter {
  private readonly queue: CommandQueue;
  private readonly request: Buffer;
  /** How many end packets are still to come. A query's columns have one of their own, which its rows follow. */
  private endsToCome: number;
  private waiting: Buffer[] = [];
  private waitingBytes = 0;
  private error?: unknown;
  private isAbandoned = false;
  private wake = () => {};

  constructor(queue: CommandQueue, request: Buffer, { hasColumns }: { hasColumns: boolean }) {
    super();
    this.queue = queue;
    this.request = request;
    this.endsToCome = hasColumns ? 2 : 1;
  }

  private send(): void {
    const buffer = Buffer.concat([Buffer.alloc(HEADER_BYTES), this.request]);
    buffer.writeUIntLE(Math.min(this.request.length, 0xffffff), 0, 3);
    this.queue._resetSequenceId();
    this.queue.writePacket({
      buffer,
      length: () => buffer.length,
      writeHeader: (sequence) => buffer.writeUInt8(sequence, 3),
    });
  }

  /** Returns whether the answer is complete. */
  execute(packet?: Packet): boolean {
    if (!packet) {
      this.send();
      return false;
    }
    const { buffer, offset, end } = packet;
    if (buffer[offset] === ERROR) this.onResult(packet.asError(this.queue.clientEncoding));
    else if (buffer[offset] === END && end - offset <= LONGEST_END_PACKET) this.endsToCome--;
    else if (this.endsToCome === 1 && !this.isAbandoned) {
      this.waiting.push(buffer.subarray(offset, end));
      this.waitingBytes += end - offset;
      if (this.waitingBytes < BATCH_BYTES) return false;
      this.queue.pause();
    }
    this.wake();
    return this.endsToCome === 0;
  }

  onResult(error: unknown): void {
    this.error ??= error;
    this.endsToCome = 0;
    this.wake();
  }

  /** The socket is not read while a batch waits. If the caller stops early, the rest of the answer is read and dropped. */
  async *batches(): AsyncIterable<Buffer[]> {
    this.queue.addCommand(this);
    try {
      while (this.endsToCome || this.waiting.length) {
        if (this.endsToCome && this.waitingBytes < BATCH_BYTES) {
          await new Promise<void>((resolve) => {
            this.wake = resolve;
          });
          continue;
        }
        const batch = this.waiting;
        [this.waiting, this.waitingBytes] = [[], 0];
        yield batch;
        this.queue.resume();
      }
      if (this.error) throw this.error;
    } finally {
      this.isAbandoned = true;
      this.queue.resume();
    }
  }
}
