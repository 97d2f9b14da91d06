// npm run bench -- [NAME...] [--quick] [--all] [--json FILE]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Bench, type Figure, ROOT } from './measure.ts';

/** These need only Node. */
const EMBEDDED = ['loads', 'pit', 'small', 'join', 'hindsight', 'reports', 'viewer', 'status'];
/** These take many minutes, or need a server. */
const OTHERS = [
  'git',
  'year',
  'corrections',
  'growth',
  'tenfold',
  'scale',
  'postgres',
  'mysql',
  'bigquery',
  'trino',
  'streams',
];

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean' }, all: { type: 'boolean' }, json: { type: 'string' } },
  allowPositionals: true,
});
const names = positionals.length ? positionals : [...EMBEDDED, ...(values.all ? OTHERS : [])];
const unknown = names.find((name) => ![...EMBEDDED, ...OTHERS].includes(name));
if (unknown) {
  console.error(`There is no benchmark ${unknown}. There are: ${[...EMBEDDED, ...OTHERS].join(', ')}.`);
  process.exit(2);
}

function line({ work, value, unit, atMost, atLeast, detail = '' }: Figure): string {
  const isMissed = value > (atMost ?? value) || value < (atLeast ?? value);
  const target =
    atMost !== undefined ? `at most ${Number(atMost.toFixed(2))}` : atLeast !== undefined ? `at least ${atLeast}` : '';
  const shown = value.toLocaleString('en-US', { maximumFractionDigits: value < 100 ? 2 : 0 });
  return `| ${work} | ${shown} ${unit} | ${target}${isMissed ? ': **missed**' : ''} | ${detail} |`;
}

execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { cwd: ROOT, stdio: 'inherit' });
const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`;
console.log(`${machine}\n\n| Work | Measured | Target | Detail |\n|---|---|---|---|`);
const figures: Figure[] = [];
for (const name of names) {
  const bench: Bench = {
    folder: mkdtempSync(join(tmpdir(), 'rireki-bench-')),
    quick: Boolean(values.quick),
    record(figure) {
      figures.push(figure);
      console.log(line(figure));
    },
  };
  await (await import(`./${name}.ts`)).run(bench).finally(() => rmSync(bench.folder, { recursive: true, force: true }));
}
if (values.json) writeFileSync(values.json, `${JSON.stringify({ machine, figures }, null, 2)}\n`);
