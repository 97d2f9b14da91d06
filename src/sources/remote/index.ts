/** Finds the files that paths and patterns name, wherever they are. Each kind of place is imported when it is needed. */
import { RirekiError, required } from '../../model/errors.ts';
import { schemeOf } from '../../model/locations.ts';
import type { SourceSettings } from '../../model/settings.ts';
import { type FoundFile, localFiles } from '../files/index.ts';

export interface Search {
  /** Takes every stored version of an S3 object, and not only the current one. */
  versions?: boolean;
  /** Takes only the last commit of a file in git, for a command that reads one delivery. */
  onlyLatest?: boolean;
  /** The table's own source, which may say how its URLs are fetched. */
  source?: SourceSettings;
  signal: AbortSignal;
  notice(message: string): void;
}

async function filesAt(location: string, search: Search): Promise<FoundFile[]> {
  switch (schemeOf(location)) {
    case 's3':
      return (await import('./s3.ts')).s3Files(location, search);
    case 'http':
    case 'https':
      return [await (await import('./http.ts')).httpFile(location, search)];
    case 'git':
      return (await import('./git.ts')).gitFiles(location.slice('git:'.length), search);
    case undefined:
      return localFiles(location);
    default:
      throw new RirekiError(
        'usage',
        `Rireki does not read files from ${schemeOf(location)}://. Give a path, an s3:// or https:// URL, or git:PATH. For a database, give table:NAME with --source-db.`,
      );
  }
}

/** Each file is found once, however many of the patterns match it. */
export async function findFiles(locations: string[], search: Search): Promise<FoundFile[]> {
  if (search.versions && !(locations.length && locations.every((location) => schemeOf(location) === 's3'))) {
    throw new RirekiError('usage', '--versions is for s3:// inputs. A git: input gives every commit without it.');
  }
  const found = new Map<string, FoundFile>();
  for (const location of new Set(locations)) {
    const files = await filesAt(location, search);
    // The name of a URL leaves out its query, so it does not tell two URLs apart.
    if (schemeOf(location)?.startsWith('http')) found.set(location, required(files[0], 'a file'));
    else for (const file of files) found.set(file.source.name, file);
  }
  return [...found.values()];
}
