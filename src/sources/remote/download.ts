import { type FileSource, fingerprintOf } from '../files/source.ts';
import { TemporaryCopy } from '../files/temporary-copy.ts';

interface Download {
  name: string;
  fileName: string;
  /** What stands for the content, where that is known without fetching it. Otherwise the content is hashed. */
  fingerprint?: string;
  /** Writes the content to `copy`, and gives the path. */
  fetch(copy: TemporaryCopy): Promise<string>;
}

/** A file that is elsewhere. It is fetched when its bytes are first needed, and again if they are needed after `dispose`. */
export function downloadSource({ name, fileName, fingerprint, fetch }: Download): FileSource {
  const copy = new TemporaryCopy();
  let fetching: Promise<string> | undefined;
  let digest: Promise<string> | undefined;
  function path(): Promise<string> {
    fetching ??= fetch(copy);
    return fetching;
  }
  return {
    name,
    fileName,
    isRemote: true,
    path,
    async fingerprint() {
      digest ??= fingerprint === undefined ? path().then(fingerprintOf) : Promise.resolve(fingerprint);
      return digest;
    },
    // Nobody else writes to the copy.
    confirmUnchanged: async () => undefined,
    async dispose() {
      [fetching, digest] = [undefined, undefined];
      copy.dispose();
    },
  };
}
