/** Translates the `date_format` setting, such as `DD/MM/YYYY`, for DuckDB's `strptime`. */
import { RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';

/** The fields of a format, each before any that is a prefix of it. `MM` after the hours means minutes, as in spreadsheets. */
const FIELDS: [written: string, strptime: string][] = [
  ['yyyy|%Y', '%Y'],
  ['yy|%y', '%y'],
  ['mmmm|%B', '%B'],
  ['mmm|mon|%b', '%b'],
  ['mi|%M', '%M'],
  ['mm?|%m', '%m'],
  ['dd?|%d', '%d'],
  ['hh24|hh?|%H|%I', '%H'],
  ['(?<=\\.)(?:s+|f+|%f)', '%f'],
  ['ss?|%S', '%S'],
  ['a|%p', '%p'],
  ['t', 'T'],
];
const TIMES_OF_DAY = ['', ' %H:%M', ' %H:%M:%S', ' %H:%M:%S.%f', ' %I:%M %p', ' %I:%M:%S %p'];

function fieldAt(format: string, at: number): [length: number, strptime: string] | undefined {
  for (const [written, strptime] of FIELDS) {
    // Letter case matters only after a `%`, where it tells the month from the minute.
    const pattern = new RegExp(written, format[at] === '%' ? 'y' : 'yi');
    pattern.lastIndex = at;
    const found = pattern.exec(format);
    if (found) return [found[0].length, strptime];
  }
  return /[a-z%]/i.test(format.charAt(at)) ? undefined : [1, format.charAt(at)];
}

/** A `date_format` as the patterns of `strptime`. A date alone may be followed by a time of day. */
export function strptimePatterns(format: string): string[] {
  const wrong = new RirekiError(
    'config',
    `date_format ${quoted(format)} does not describe a date. Write it with YYYY, MM and DD, such as DD/MM/YYYY.`,
  );
  let pattern = '';
  for (let at = 0; at < format.length; ) {
    const field = fieldAt(format, at);
    if (!field) throw wrong;
    pattern += field[1] === '%m' && /%H\W?$/.test(pattern) ? '%M' : field[1];
    at += field[0];
  }
  if (![/%y/i, /%[mbB]/, /%d/].every((field) => field.test(pattern))) throw wrong;
  if (!pattern.includes('%H')) return TIMES_OF_DAY.map((time) => pattern + time);
  return [pattern.includes('%p') ? pattern.replace('%H', '%I') : pattern];
}
