const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Writes parsed JSON whose strings were marked with `$`, and whose numbers were made strings marked with `#`. */
function written(value: unknown): string {
  if (typeof value === 'string') return value.startsWith('#') ? value.slice(1) : JSON.stringify(value.slice(1));
  if (Array.isArray(value)) return `[${value.map(written).join(',')}]`;
  if (value === null || typeof value !== 'object') return String(value);
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${written(name)}:${written(member)}`).join(',')}}`;
}

/** Rewrites JSON with sorted keys and no spacing. Numbers keep every digit, except a fraction's trailing zeros. */
export function canonicalJson(document: string): string {
  // `JSON.parse` would round numbers, so they pass through it as marked strings. That would hide a malformed number,
  // so the document is first parsed as it is.
  JSON.parse(document);
  const marked = document.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"')
      ? `"$${token.slice(1)}`
      : `"#${/^-?\d+\.\d+$/.test(token) ? token.replace(/\.?0*$/, '') : token}"`,
  );
  return written(JSON.parse(marked));
}
