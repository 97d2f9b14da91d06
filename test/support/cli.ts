import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { folderWith } from './database.ts';

/** The built CLI. `npm test` builds it; before running one test file, run `npm run build -- --no-types`. */
export const CLI = fileURLToPath(new URL('../../dist/cli.cjs', import.meta.url));

/** Starts a process, and collects what it prints. The developer's own RIREKI_DB never reaches it. */
function start(program, words, { cwd, env = {}, input } = {}) {
  // Node reads extra certificates at every start, which takes longer than most commands.
  const unset = { RIREKI_DB: undefined, NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(program, words, { cwd, env: { ...process.env, ...unset, ...env } });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      printed[name] += text;
      child.emit('printed');
    });
  }
  child.stdin.on('error', () => undefined);
  if (input !== null) child.stdin.end(input);
  const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...printed }));

  /** Waits until stdout and stderr together match. */
  async function until(pattern) {
    while (!pattern.test(printed.stdout + printed.stderr)) {
      const hasEnded = await Promise.race([once(child, 'printed').then(() => false), ended]);
      if (hasEnded) throw new Error(`It ended without printing ${pattern}:\n${printed.stdout}${printed.stderr}`);
    }
  }
  return { child, ended, until };
}

/** For a command that the test watches or signals while it runs. With `input: null`, stdin stays open. */
export function startRireki(words, options) {
  return start(process.execPath, [CLI, ...words], options);
}

/** Runs the CLI to its end, and gives `{ status, stdout, stderr }`. */
export function rireki(words, options) {
  return startRireki(words, options).ended;
}

/** Runs Bash commands in which `rireki` is the built CLI. */
export function shell(commands, { env, ...options } = {}) {
  const script = `rireki() { "$NODE" "$CLI" "$@"; }\n${commands}`;
  return start('bash', ['-o', 'pipefail', '-c', script], { ...options, env: { ...env, NODE: process.execPath, CLI } })
    .ended;
}

export const STACK_TRACE = /^\s+at .*:\d+:\d+\)?$/m;

/** An environment in which the CLI takes its pipes for a terminal without colours. */
export function asTerminal(columns = 120) {
  const pretence = `for (const stream of [process.stdout, process.stderr])
    Object.assign(stream, { isTTY: true, columns: ${columns}, hasColors: () => false })`;
  return { TERM: 'xterm', NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(pretence)}` };
}

/** A folder of files, and `sh`, which runs commands there, checks their exit code, and gives what they printed. */
export function workplace(files) {
  const cwd = folderWith(files);
  async function sh(commands, { status = 0, ...options } = {}) {
    const result = await shell(commands, { cwd, ...options });
    const story = `$ ${commands}\n${result.stdout}${result.stderr}`;
    assert.equal(result.status, status, story);
    assert.doesNotMatch(result.stderr, STACK_TRACE, story);
    return result;
  }
  return { cwd, sh };
}
