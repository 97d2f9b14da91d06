import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { test } from 'node:test';
import { globSync } from 'tinyglobby';

/** The parts of `src`, as docs/architecture.md lists them. A part may import only those after it. */
const LAYERS = [
  'index.ts',
  'cli',
  'viewer',
  'store',
  'queries',
  'vault',
  'sources',
  'engines',
  'sql',
  'system',
  'model',
];

const files = globSync('**/*.{ts,tsx}', { cwd: 'src' });
const imports = files.flatMap((file) =>
  [...readFileSync(`src/${file}`, 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)].map(([, path]) => ({
    file,
    target: posix.join(posix.dirname(file), path),
  })),
);
const layerOf = (path) => path.split('/')[0];
const engineOf = (path) => /^engines\/([^/]+)\//.exec(path)?.[1];
const where = (isWrong) => imports.filter(isWrong).map(({ file, target }) => `${file} imports ${target}`);

test('every file of the source is in a known layer', () => {
  assert.deepEqual([...new Set(files.map(layerOf))].sort(), [...LAYERS].sort());
});

test('imports point down the layers', () => {
  assert.ok(imports.length > files.length, 'the imports were not found');
  const rank = (path) => LAYERS.indexOf(layerOf(path));
  assert.deepEqual(
    where(({ file, target }) => !target.startsWith('..') && rank(target) < rank(file)),
    [],
  );
});

test('the rules and the reads do not know where rows come from', () => {
  assert.deepEqual(
    where(({ file, target }) => ['vault', 'queries'].includes(layerOf(file)) && layerOf(target) === 'sources'),
    [],
  );
});

test('only the store imports an engine', () => {
  assert.deepEqual(
    where(({ file, target }) => engineOf(target) && engineOf(target) !== engineOf(file) && layerOf(file) !== 'store'),
    [],
  );
});
