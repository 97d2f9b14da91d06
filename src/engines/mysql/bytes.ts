/** Reads the protocol's numbers and strings one after another. Numbers are little-endian unless a method says otherwise. */
export class Bytes {
  readonly buffer: Buffer;
  at: number;

  constructor(buffer: Buffer, at = 0) {
    this.buffer = buffer;
    this.at = at;
  }

  get hasMore(): boolean {
    return this.at < this.buffer.length;
  }

  /** Moves past `size` bytes, and gives the place of the first. */
  skip(size: number): number {
    this.at += size;
    return this.at - size;
  }

  /** An unsigned integer of up to six bytes. */
  integer(size: number): number {
    return this.buffer.readUIntLE(this.skip(size), size);
  }

  bigEndian(size: number): number {
    return size ? this.buffer.readUIntBE(this.skip(size), size) : 0;
  }

  long(): bigint {
    return this.buffer.readBigUInt64LE(this.skip(8));
  }

  /** An integer whose first byte is its value, or else says how many bytes follow. */
  packed(): number {
    const first = this.buffer.readUInt8(this.at++);
    if (first < 0xfc) return first;
    return first === 0xfe ? Number(this.long()) : this.integer(first === 0xfc ? 2 : 3);
  }

  take(size: number): Buffer {
    return this.buffer.subarray(this.skip(size), this.at);
  }

  text(size: number, encoding: BufferEncoding = 'utf8'): string {
    return this.buffer.toString(encoding, this.skip(size), this.at);
  }

  rest(): Buffer {
    return this.take(this.buffer.length - this.at);
  }
}
