import { RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';

const PART = /"((?:[^"]|"")+)"|([^."]+)/g;

/** Splits a user's `schema.table`. A part that holds a dot is written in double quotes. */
export function nameParts(name: string): string[] {
  const parts = [...name.matchAll(PART)];
  if (!parts.length || parts.map(([written]) => written).join('.') !== name) {
    throw new RirekiError('usage', `${quoted(name)} is not a table's name. Write it as name or schema.name.`);
  }
  return parts.map(([, inQuotes, bare]) => bare ?? String(inQuotes).replaceAll('""', '"'));
}
