/** Control characters, line separators, and the marks that make a terminal reorder text. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const SHORT_FORMS: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Escapes control characters as JSON does, so that a terminal shows the text on one line and does not act on it. */
export function escaped(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (mark) => SHORT_FORMS[mark] ?? `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function escapedLines(text: string): string {
  return text.split('\n').map(escaped).join('\n');
}
