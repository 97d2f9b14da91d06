/** A file's commits. Only git's plumbing is run, which writes nothing, and prints the same whatever the user's config. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { text } from 'node:stream/consumers';
import { RirekiError, required } from '../../model/errors.ts';
import { SECOND } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { FoundFile } from '../files/index.ts';
import { MEGABYTE } from '../files/limits.ts';
import { startsWith } from '../files/source.ts';
import { downloadSource } from './download.ts';
import type { Search } from './index.ts';
import { asOfAt, inOrder } from './versions.ts';

const SHOWN_HASH_LENGTH = 10;
const LFS_POINTER = Buffer.from('version https://git-lfs.');
const READ_AHEAD = { bytes: 8 * MEGABYTE, commits: 1000 };
const CHANGE = /(?:(\w+)\0)?:\d+ \d+ (\w+) (\w+) (\w)\0([^\0]*)\0/g;

interface Commit {
  hash: string;
  /** The committer's time, in microseconds. */
  time: bigint;
  /** The id of the file's content. It is missing if the commit deleted the file. */
  blob?: string;
}

class Repository {
  private readonly name: string;
  private readonly folder: string;
  private readonly signal: AbortSignal;
  private readonly env = {
    ...process.env,
    // A git hook is given these, and they would overrule the path.
    GIT_DIR: undefined,
    GIT_WORK_TREE: undefined,
    // A partial clone would otherwise fetch what it lacks, and store it.
    GIT_NO_LAZY_FETCH: '1',
  };

  constructor(name: string, folder: string, signal: AbortSignal) {
    this.name = name;
    this.folder = folder;
    this.signal = signal;
  }

  /** What a git command prints. If the command fails, so does the iteration, at its end. */
  async *output(words: string[], input = ''): AsyncIterable<Buffer> {
    this.signal.throwIfAborted();
    const git = spawn('git', ['-C', this.folder, ...words], { env: this.env, windowsHide: true });
    await once(git, 'spawn').catch((cause: Error) => {
      throw new RirekiError('config', `${this.name} needs git on the PATH (${cause.message}). Install it.`, { cause });
    });
    const [ended, complaint] = [once(git, 'close'), text(git.stderr)];
    // If git stops reading, its exit code says so.
    git.stdin.on('error', () => undefined).end(input);
    yield* git.stdout;
    const [code, signal] = await ended;
    if (code === 0) return;
    // Ctrl-C reaches git too, and may reach it first.
    if (signal === 'SIGINT' || signal === 'SIGTERM') throw new RirekiError('cancelled', 'Cancelled.');
    const reason = (await complaint).trim().replace(/^fatal: /m, '');
    throw new RirekiError('bad_input', `Cannot read ${this.name}. git says: ${reason || `exit code ${code}`}`);
  }

  async lines(words: string[], input?: string): Promise<string[]> {
    return (await text(this.output(words, input))).split('\n').slice(0, -1);
  }
}

/** The first-parent commits that changed a file, oldest first. `path` starts at the top of the repository. */
async function commitsOf(repository: Repository, path: string): Promise<Commit[]> {
  const pathspec = `:(top,literal)${path}`;
  const walk = ['rev-list', '--first-parent', '--reverse', '--timestamp'];
  const listed = await repository.lines([...walk, '--ignore-missing', 'HEAD', '--', pathspec]);
  const commits = listed.map((line) => line.split(' '));
  // Each commit is compared with the one before it in this list. Only trees are read, which even a partial clone has.
  const pairs = commits.map(([, hash], at) => `${[hash, ...(commits[at - 1]?.slice(1, 2) ?? [])].join(' ')}\n`);
  const compare = ['diff-tree', '--stdin', '--root', '-r', '-m', '--no-renames', '--no-abbrev', '-z', '--', pathspec];
  const times = new Map(commits.map(([seconds = '0', hash]) => [hash, BigInt(seconds) * SECOND]));
  // A commit's hash is followed by its changes, such as `:100644 100644 OLD NEW M`, each with a path.
  const printed = await text(repository.output(compare, pairs.join('')));
  const changes: Commit[] = [];
  let hash = '';
  for (const [, commit, before, after, status, changed] of printed.matchAll(CHANGE)) {
    hash = commit ?? hash;
    // The path may once have been a folder's, and a change of permissions leaves the content as it was.
    if (changed !== path || before === after) continue;
    changes.push({ hash, time: required(times.get(hash), 'a commit'), blob: status === 'D' ? undefined : after });
  }
  return changes;
}

/** The contents of the first of some blobs: those that fit in the bytes read ahead, up to one that git lacks. */
async function firstContents(repository: Repository, blobs: string[]): Promise<Map<string, Buffer>> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of repository.output(['cat-file', '--batch'], blobs.map((blob) => `${blob}\n`).join(''))) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > READ_AHEAD.bytes) break;
    }
  } catch (error) {
    // The blob at which git stopped is read alone when its turn comes, and that gives the reason.
    if (!(error instanceof RirekiError && error.code === 'bad_input')) throw error;
  }
  // For each blob, git prints a line `ID blob SIZE`, the content, and a line break.
  const contents = new Map<string, Buffer>();
  for (let rest = Buffer.concat(chunks); ; ) {
    const start = rest.indexOf('\n') + 1;
    const [, blob, size] = /^(\w+) blob (\d+)\n$/.exec(rest.toString('latin1', 0, start)) ?? [];
    const end = start + Number(size);
    if (!blob || end >= rest.length) return contents;
    contents.set(blob, rest.subarray(start, end));
    rest = rest.subarray(end + 1);
  }
}

/** Gives the content of a commit's blob. Starting git is a large part of a small load, so the next commits' are read with it. */
function blobReader(repository: Repository, commits: Commit[]) {
  let ahead = new Map<string, Buffer>();
  return async function* contentOf(commit: Commit, blob: string): AsyncIterable<Buffer> {
    if (!ahead.has(blob)) {
      const at = commits.indexOf(commit);
      const blobs = commits.slice(at, at + READ_AHEAD.commits).flatMap((next) => next.blob ?? []);
      ahead = await firstContents(repository, blobs);
    }
    const content = ahead.get(blob);
    yield* content ? [content] : repository.output(['cat-file', 'blob', blob]);
  };
}

function refuseLfsPointer(name: string, path: string): void {
  if (!startsWith(path, LFS_POINTER)) return;
  throw new RirekiError(
    'bad_input',
    `${name} is a Git LFS pointer, and not the file. Check out that commit, and load the file with --as-of.`,
  );
}

function sourceAt(contentOf: ReturnType<typeof blobReader>, given: string, commit: Commit) {
  const { hash, blob } = commit;
  const name = `git:${given}@${hash.slice(0, SHOWN_HASH_LENGTH)}`;
  return downloadSource({
    name,
    fileName: given,
    fingerprint: `git:${blob ?? 'missing'}`,
    async fetch(copy) {
      if (!blob) {
        throw new RirekiError(
          'not_found',
          `${name}: the file is missing in this commit, so the history keeps the rows of the commit before. If it was renamed, load its other path too.`,
        );
      }
      const path = await copy.write(contentOf(commit, blob));
      refuseLfsPointer(name, path);
      return path;
    },
  });
}

export async function gitFiles(given: string, { onlyLatest, signal, notice }: Search): Promise<FoundFile[]> {
  const name = `git:${given}`;
  if (!given || /^(\w+:)?\/\//.test(given)) {
    throw new RirekiError('usage', 'After git: comes the path of a file in a local clone, as in git:repo/data.csv.');
  }
  if (statSync(given, { throwIfNoEntry: false })?.isDirectory())
    throw new RirekiError('bad_input', `${name} is a folder. Name one file in it.`);
  // The file and its folder may have been deleted since, and a bare repository has neither.
  let folder = dirname(resolve(given));
  while (!existsSync(folder)) folder = dirname(folder);
  const repository = new Repository(name, folder, signal);
  const [isShallow, prefix = ''] = await repository.lines(['rev-parse', '--is-shallow-repository', '--show-prefix']);
  const path = prefix + relative(folder, given).replaceAll(sep, '/');
  const commits = await commitsOf(repository, path);
  if (!commits.length) {
    throw new RirekiError(
      'not_found',
      `${name}: no commit of the current branch has the file ${path}. Check its name, which cannot be a pattern, and that it is committed.`,
    );
  }
  const times = inOrder(commits.map(({ time }) => time));
  const contentOf = blobReader(repository, commits);
  const files = commits.map((commit, at) => ({
    source: sourceAt(contentOf, given, commit),
    path: given,
    asOf: asOfAt(required(times[at], 'a time'), 'version'),
  }));
  if (onlyLatest) return files.slice(-1);
  if (isShallow === 'true')
    notice(`${name}: this clone is shallow, so older commits are missing. \`git fetch --unshallow\` gets them.`);
  const moved = commits.filter(({ time }, at) => (times[at] ?? time) / SECOND !== time / SECOND);
  if (moved[0]) {
    notice(
      `${name}: the clock is out of order in ${counted(moved.length, 'commit')}, from ${moved[0].hash.slice(0, SHOWN_HASH_LENGTH)}. Each takes effect just after the commit before it.`,
    );
  }
  return files;
}
