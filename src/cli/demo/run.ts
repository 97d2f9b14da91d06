import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RirekiError } from '../../model/errors.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { escaped } from '../output/escape.ts';
import { print, styled } from '../output/streams.ts';
import { STORIES, THINGS_TO_TRY } from './stories.ts';

/** This file marks a folder as a demo's, which the next demo may overwrite. */
const MARKER = '.rireki-demo';
const DATABASE = 'rireki.duckdb';

function prepare(folder: string, examples: string): void {
  const isFree = !existsSync(folder) || (statSync(folder).isDirectory() && readdirSync(folder).length === 0);
  if (!isFree && !existsSync(join(folder, MARKER))) {
    throw new RirekiError('usage', `${folder} holds something other than a demo. Name a new or empty folder.`);
  }
  cpSync(examples, folder, { recursive: true });
  writeFileSync(join(folder, MARKER), `rireki demo replaces this folder's ${DATABASE} each time it runs.\n`);
  for (const file of [DATABASE, `${DATABASE}.wal`]) rmSync(join(folder, file), { force: true });
}

/** Splits a story's command as a shell would. */
function wordsOf(command: string): string[] {
  return [...command.matchAll(/- < (\S+)|'([^']*)'|\S+/g)].map(([word, file, quoted]) =>
    file ? readFileSync(file, 'utf8') : (quoted ?? word),
  );
}

/** Runs the real commands in `folder`, always on its own database. */
export async function runDemo(
  examples: string,
  folder: string,
  { quiet, format, trace }: GlobalFlags,
  run: (words: string[]) => Promise<unknown>,
) {
  const say = async (text: string) => quiet || print(`${text}\n`);
  const passedOn = [
    '--db',
    DATABASE,
    ...(quiet ? ['--quiet'] : []),
    ...(format ? ['--format', format] : []),
    ...(trace ? ['--trace'] : []),
  ];
  prepare(folder, examples);
  process.chdir(folder);
  for (const [index, { title, steps }] of STORIES.entries()) {
    await say(styled(`${index + 1}. ${title}\n`, 'bold'));
    for (const step of steps) {
      await say(`${step.say}\n`);
      for (const command of step.run) {
        await say(styled(`$ rireki ${command}`, 'cyan'));
        await run([...passedOn, ...wordsOf(command)]);
        if (process.exitCode) return;
      }
      await say('');
    }
  }
  await say(`The files and the database are in ${escaped(folder)}. There, try:\n`);
  for (const command of THINGS_TO_TRY) await say(styled(`$ rireki ${command}`, 'cyan'));
  await say('\nTo explore it in a browser:\n');
  await say(styled('$ rireki ui', 'cyan'));
}
