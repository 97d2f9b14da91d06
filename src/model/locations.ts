/** The scheme of an input that is not a local path, in lower case: `s3`, `https`, or `git` for `git:PATH`. */
export function schemeOf(location: string): string | undefined {
  return /^(?:git(?=:)|[a-z][a-z\d+.-]+(?=:\/\/))/i.exec(location)?.[0].toLowerCase();
}

/** The prefix of a location that is a local path with a scheme before it, as in `git:PATH` and `sqlite:FILE`. */
const BEFORE_PATH = /^(?:git:(?!\/\/)|sqlite:(?:\/\/)?)/i;

/** Splits `sqlite:app.db` into `sqlite:` and `app.db`. The prefix of any other location is empty. */
export function splitPath(location: string): { prefix: string; path: string } {
  const prefix = BEFORE_PATH.exec(location)?.[0] ?? '';
  return { prefix, path: location.slice(prefix.length) };
}
