import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Of a whole process, from its start to its exit. */
export interface Timing {
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
  stdout: string;
}

export interface Figure {
  work: string;
  value: number;
  unit: string;
  /** A target: the value should be at most, or at least, this. */
  atMost?: number;
  atLeast?: number;
  /** The measurements behind the value. */
  detail?: string;
}

/** What a benchmark's `run` is given. */
export interface Bench {
  /** An empty folder that goes afterwards. */
  folder: string;
  /** `--quick` asks for small sizes: it checks that the benchmark works, and its figures mean little. */
  quick: boolean;
  record(figure: Figure): void;
}

/** Times a Node process, which must succeed. */
export async function timeNode(args: string[], { cwd = ROOT } = {}): Promise<Timing> {
  const started = performance.now();
  const child = spawn(process.execPath, ['-r', `${ROOT}bench/usage.cjs`, ...args], {
    cwd,
    // Reading extra certificates would slow both sides' start, and flatter every ratio.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const outputs = Promise.all(child.stdio.slice(1).map((stream) => text(stream as Readable)));
  const [code] = await once(child, 'exit');
  const seconds = (performance.now() - started) / 1000;
  const [stdout = '', stderr, report = '{}'] = await outputs;
  if (code !== 0) throw new Error(`node ${args.join(' ').slice(0, 300)} failed:\n${stderr}`);
  const usage = JSON.parse(report);
  return {
    seconds,
    cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    megabytes: usage.maxRSS / 1024,
    stdout,
  };
}

export function timeRireki(words: string[], options?: { cwd?: string }): Promise<Timing> {
  return timeNode([`${ROOT}dist/cli.cjs`, ...words], options);
}

/** Runs the rivals in turn, several times over, so that noise falls on all alike. Gives each one's median run. */
export async function medians<T extends { seconds: number }>(
  rounds: number,
  rivals: (() => Promise<T>)[],
): Promise<T[]> {
  const runs = rivals.map((): T[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, rival] of rivals.entries()) runs[at]?.push(await rival());
  }
  return runs.map((own) => own.sort((a, b) => a.seconds - b.seconds)[Math.floor((own.length - 1) / 2)] as T);
}

/** One time as a multiple of another. */
export function ratio(work: string, ours: { seconds: number }, baseline: { seconds: number }, atMost?: number): Figure {
  const detail = `${ours.seconds.toFixed(2)} s against ${baseline.seconds.toFixed(2)} s`;
  return { work, value: ours.seconds / baseline.seconds, unit: 'times', atMost, detail };
}
