import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { build, transformSync } from 'esbuild';
import { rireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { blocksOf } from '../support/markdown.ts';

const node = (words, options) =>
  promisify(execFile)(process.execPath, words, options).catch((error) => assert.fail(error.stdout + error.stderr));
const tsc = (words, options) => node([resolve('node_modules/typescript/bin/tsc'), ...words], options);

/** A page's TypeScript blocks are one program, and its titled blocks are that program's files. */
const examples = ['README.md', 'docs/library.md'].map((page) => {
  const blocks = blocksOf(page);
  return {
    page,
    code: blocks.flatMap(({ language, content }) => (language === 'ts' ? [content] : [])).join('\n'),
    files: Object.fromEntries(blocks.flatMap(({ title, content }) => (title ? [[title, content]] : []))),
  };
});

describe("the library's examples", () => {
  for (const { page, code, files } of examples) {
    test(`${page} runs on the build, and prints what its comments say`, async () => {
      const cwd = folderWith({ ...files, 'example.mjs': transformSync(code, { loader: 'ts' }).code });
      mkdirSync(join(cwd, 'node_modules'));
      symlinkSync(resolve('.'), join(cwd, 'node_modules/rireki'), 'junction');
      const { stdout, stderr } = await node(['example.mjs'], { cwd });
      assert.equal(stderr, '');
      assert.notEqual(stdout, '');
      const flat = (text) => text.replace(/\s+/g, ' ');
      for (const [, printed] of code.matchAll(/\/\/ → (.*)/g))
        assert.ok(flat(stdout).includes(printed), `${printed}\n${stdout}`);
    });
  }

  test('pass a strict tsc that sees only the shipped declarations', async () => {
    const cwd = folderWith({
      ...Object.fromEntries(examples.map(({ code }, index) => [`example${index}.mts`, code])),
      ...Object.fromEntries(
        ['typed.mts', 'untyped.mts'].map((name) => [name, readFileSync(`test/fixtures/types/${name}`)]),
      ),
      'misuse.mts': `import { open } from 'rireki';
        // @ts-expect-error
        (await open()).table('t', { keys: 'id' });`,
      'tsconfig.json': JSON.stringify({
        compilerOptions: { strict: true, module: 'nodenext', noEmit: true, types: [] },
      }),
    });
    cpSync('package.json', join(cwd, 'node_modules/rireki/package.json'));
    await tsc([
      '--project',
      'tsconfig.types.json',

      '--outDir',
      join(cwd, 'node_modules/rireki/dist/types'),
    ]);
    assert.equal((await tsc([], { cwd })).stdout, '');
  });
});

test('an error of the build is printed under its own name', async () => {
  const program = `require('./dist/index.cjs').open(42).catch(console.log)`;
  assert.match((await node(['-e', program])).stdout, /^RirekiError: /);
});

test('a program that esbuild bundles needs only the native DuckDB binding beside it', async () => {
  const program = `import { open } from 'rireki';
    async function main() {
      const store = await open(':memory:');
      const table = store.table('t', { key: 'id', delivery: 'partial' });
      await table.load([{ id: 1, v: 'bundled' }]);
      console.log((await table.get(1)).v);
      await store.close();
      const server = await open('postgres://nobody@127.0.0.1:1/none');
      await server.log().toArray().catch((error) => console.log(error.code));
    }
    main();`;
  const [project, deployed] = [folderWith({ 'main.mjs': program }), folderWith()];
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(resolve('.'), join(project, 'node_modules/rireki'), 'junction');
  mkdirSync(join(deployed, 'node_modules/@duckdb'), { recursive: true });
  symlinkSync(
    resolve('node_modules/@duckdb/node-bindings'),
    join(deployed, 'node_modules/@duckdb/node-bindings'),
    'junction',
  );
  for (const [format, name] of Object.entries({ esm: 'main.mjs', cjs: 'main.cjs' })) {
    await build({
      entryPoints: [join(project, 'main.mjs')],
      outfile: join(deployed, name),
      bundle: true,
      platform: 'node',
      format,
      external: ['@duckdb/node-bindings'],
      logLevel: 'error',
    });
    assert.equal((await node([name], { cwd: deployed })).stdout, 'bundled\nconnection\n');
  }
});

test('--version is that of the package, by either of its paths', async () => {
  const expected = `${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`;
  assert.equal((await rireki(['--version'])).stdout, expected);
  assert.equal((await node(['dist/cli.js', '--version'])).stdout, expected);
});

test('a command loads only the libraries that it uses', async () => {
  const cwd = folderWith({
    'a.csv': 'id,v\n1,a\n',
    'watch.cjs': `const { readFileSync, writeFileSync } = require('node:fs');
      const scripts = () => Object.keys(require.cache).filter((path) => /\\.c?js$/.test(path) && path !== __filename);
      process.on('exit', () => writeFileSync('loaded.txt', scripts().map((path) => path + readFileSync(path)).join()));`,
  });
  const marks = { duckdb: 'DuckDBInstance=', yaml: 'YAMLParseError', zod: '$ZodError', pg: 'node_modules/pg/' };
  async function librariesOf(...words) {
    assert.equal((await rireki(words, { cwd, env: { NODE_OPTIONS: '--require=./watch.cjs' } })).status, 0);
    const loaded = readFileSync(join(cwd, 'loaded.txt'), 'utf8');
    return Object.keys(marks).filter((name) => loaded.includes(marks[name]));
  }
  assert.deepEqual(await librariesOf('--help'), []);
  assert.deepEqual(await librariesOf('load', 't', 'a.csv', '--key', 'id'), ['duckdb']);
  writeFileSync(join(cwd, 'rireki.yaml'), 'timezone: UTC');
  assert.deepEqual(await librariesOf('show', 't'), ['duckdb', 'yaml', 'zod']);
});
