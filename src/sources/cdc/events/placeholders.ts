import { createHash } from 'node:crypto';
import { UNCHANGED } from '../../../model/unchanged.ts';
import { list, type Sql, sql, text } from '../../../sql/fragment.ts';

/**
 * Computes the same UUID as Java's `UUID.nameUUIDFromBytes`, which Debezium uses for its placeholder in a UUID array.
 */
function nameBasedUuid(bytes: Buffer): string {
  const digest = createHash('md5').update(bytes).digest();
  digest.writeUInt8((digest.readUInt8(6) & 0x0f) | 0x30, 6);
  digest.writeUInt8((digest.readUInt8(8) & 0x3f) | 0x80, 8);
  return digest.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Debezium spells its placeholder for an unchanged value to suit the column: as text, bytes, an array or a map. */
function spellings(): string[] {
  const bytes = Buffer.from(UNCHANGED);
  const base64 = bytes.toString('base64');
  const structured = [[UNCHANGED], [base64], [...bytes], [nameBasedUuid(bytes)], { [UNCHANGED]: UNCHANGED }];
  return [UNCHANGED, base64, bytes.toString('hex'), ...structured.map((value) => JSON.stringify(value))];
}

export function isPlaceholder(written: Sql): Sql {
  return sql`(strlen(${written}) >= ${UNCHANGED.length} and ${written} in (${list(spellings().map(text))}))`;
}
