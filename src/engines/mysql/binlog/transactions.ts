/** Reads the events with which a transaction starts. */
import type { Bytes } from '../bytes.ts';

export interface Opening {
  gtid?: string;
  /** When it committed, on the server where it was first made. Only MySQL logs this. */
  micros?: bigint;
  /** Whether it is the first half of an XA transaction. MySQL says that in a statement instead. */
  isXa?: boolean;
}

const PREPARED_XA_FLAG = 64;
const HAS_ORIGINAL_TIME = 1n << 55n;
const TaggedField = { uuid: 1, number: 2, tag: 3, immediateTime: 6, originalTime: 7 };

const uuidText = (bytes: Buffer) => bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

export function mariaDbOpening(bytes: Bytes, serverId: number): Opening {
  const [number, domain, flags] = [bytes.long(), bytes.integer(4), bytes.integer(1)];
  return { gtid: `${domain}-${serverId}-${number}`, isXa: Boolean(flags & PREPARED_XA_FLAG) };
}

/** A transaction without a GTID has the number 0. */
export function mysqlOpening(bytes: Bytes): Opening {
  bytes.skip(1);
  const [uuid, number] = [uuidText(bytes.take(16)), bytes.long()];
  // These bytes say which transactions a replica may apply in parallel.
  bytes.skip(17);
  const time = () => BigInt(bytes.integer(6)) + (BigInt(bytes.integer(1)) << 48n);
  const immediate = bytes.hasMore ? time() : undefined;
  return {
    gtid: number ? `${uuid}:${number}` : undefined,
    micros: (immediate ?? 0n) & HAS_ORIGINAL_TIME ? time() : immediate,
  };
}

/** The number of ones at the low end of the first byte is the number of bytes that follow. The other bits are the value. */
function variableInteger(bytes: Bytes): bigint {
  const first = bytes.integer(1);
  const following = 31 - Math.clz32(~first & (first + 1));
  if (following === 8) return bytes.long();
  const rest = [...bytes.take(following)].reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
  return ((rest << 8n) | BigInt(first)) >> BigInt(following + 1);
}

/** From MySQL 8.3 on, a GTID may have a tag. Its event has three numbers about its format, and then each field after its id. */
export function taggedOpening(bytes: Bytes): Opening {
  const next = () => variableInteger(bytes);
  for (let skipped = 0; skipped < 3; skipped++) next();
  const fields = new Map<number, bigint | string>();
  for (let id = Number(next()); id <= TaggedField.originalTime; id = bytes.hasMore ? Number(next()) : Infinity) {
    if (id === TaggedField.uuid)
      fields.set(id, uuidText(Buffer.from(Array.from({ length: 16 }, () => Number(next())))));
    else fields.set(id, id === TaggedField.tag ? bytes.text(Number(next())) : next());
  }
  // The number's lowest bit is its sign.
  const number = BigInt(fields.get(TaggedField.number) ?? 0) >> 1n;
  return {
    gtid: [fields.get(TaggedField.uuid), fields.get(TaggedField.tag), number].filter(Boolean).join(':'),
    micros: BigInt(fields.get(TaggedField.originalTime) ?? fields.get(TaggedField.immediateTime) ?? 0),
  };
}
