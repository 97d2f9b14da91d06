/**
 * The engines disagree on `lower` beyond ASCII, and not all of them can fold character widths. So a search is not left to
 * them: its term becomes a regular expression that lists every spelling of each character.
 *
 *   term  pattern
 *   Ja    (?:J|j|Ｊ|ｊ)(?:A|a|Ａ|ａ)
 *   ガ    (?:ガ|(?:カ|ｶ)(?:゙|ﾞ))
 */

/** No later character has another case, width or canonical form. */
const LAST_WITH_VARIANTS = 0x2ffff;
const OF_OTHER_WIDTH = /[\u3000\uff00-\uffef]/g;

const isOneCharacter = (text: string) => [...text].length === 1;

/** Full-width letters and digits become ASCII, and half-width kana become ordinary ones. */
export function inUsualWidth(text: string): string {
  return text.replace(OF_OTHER_WIDTH, (character) => character.normalize('NFKC')).normalize('NFC');
}

/** The one character that stands for all cases and widths of this one. Going by way of upper case unites σ and ς. */
function folded(character: string): string {
  const usual = inUsualWidth(character);
  if (!isOneCharacter(usual)) return character;
  const upper = usual.toUpperCase();
  return [...(isOneCharacter(upper) ? upper : usual).toLowerCase()][0] ?? usual;
}

let variants: Map<string, string[]> | undefined;

/** For each folded character, the others that fold to it. */
function allVariants(): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (let code = 0; code <= LAST_WITH_VARIANTS; code++) {
    const character = String.fromCodePoint(code);
    const usual = folded(character);
    if (usual !== character) found.set(usual, [...(found.get(usual) ?? []), character]);
  }
  return found;
}

const escaped = (text: string) => text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');
const either = (patterns: string[]) => (patterns.length > 1 ? `(?:${patterns.join('|')})` : patterns.join(''));

/** A character with an accent or a voicing mark may also be stored as its parts. */
function spellingsOf(character: string): string {
  variants ??= allVariants();
  const usual = folded(character);
  const parts = [...character.normalize('NFD')];
  const whole = [usual, ...(variants.get(usual) ?? [])].map(escaped);
  return either(parts.length > 1 ? [...whole, parts.map(spellingsOf).join('')] : whole);
}

/** A regular expression, in the syntax that all four engines share, that finds `term` in any letter case and width. */
export function searchPattern(term: string): string {
  const usual = inUsualWidth(term);
  const pattern = [...usual].map(spellingsOf).join('');
  return usual === term ? pattern : either([pattern, escaped(term)]);
}
