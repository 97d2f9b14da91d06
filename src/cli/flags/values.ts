/** Parsers of flags' values. */
import { InvalidArgumentError } from 'commander';
import { isDuration } from '../../model/time.ts';
import { zoneNamed } from '../../model/zones.ts';

/** Makes a parser that returns the text unchanged if it passes the check. */
export function textThat(holds: (text: string) => boolean, remedy: string) {
  return (text: string): string => {
    if (holds(text)) return text;
    throw new InvalidArgumentError(remedy);
  };
}

export const duration = textThat(isDuration, 'Write it as 30s, 5m, 1h or 2d.');
export const zone = textThat((name) => zoneNamed(name) !== undefined, 'Name UTC, or a zone such as Asia/Tokyo.');
// An unset shell variable arrives as empty text, and must not be mistaken for a flag that was left out.
export const filled = textThat((text) => text.trim() !== '', 'It is empty.');

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

/** For a flag that may be repeated, and whose values may hold commas. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For `a,b`, which may also be given as two flags. */
export function list(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('Write it as a or a,b.');
  return [...earlier, ...items];
}

/** For `NAME=VALUE`, which may be repeated. */
export function pairs(example: string, parse: (value: string) => string = filled) {
  return (text: string, earlier: Record<string, string> = {}): Record<string, string> => {
    const [, name, value] = /^(.+)=(.+)$/.exec(text) ?? [];
    if (!name || !value) throw new InvalidArgumentError(`Write it as ${example}.`);
    return { ...earlier, [name.trim()]: parse(value.trim()) };
  };
}
