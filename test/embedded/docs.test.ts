import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { generatedFiles } from '../../scripts/generate/files.ts';
import { program } from '../../src/cli/program.ts';
import { readConfig } from '../../src/store/config/index.ts';
import { shell } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { blocksOf, PAGES } from '../support/markdown.ts';

test('the generated files are fresh', () => {
  for (const [path, content] of generatedFiles()) {
    assert.ok(readFileSync(path, 'utf8') === content, `${path} is stale: run npm run generate`);
  }
});

test('every link within the project leads somewhere', () => {
  const anchorsOf = (page) =>
    [...readFileSync(page, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : [`${page}: ${link}`];
      },
    ),
  );
  assert.deepEqual(broken, []);
});

test("the README's table lists every page", () => {
  const readme = readFileSync('README.md', 'utf8');
  assert.deepEqual(
    PAGES.filter((page) => page.startsWith('docs/') && !readme.includes(`(${page})`)),
    [],
  );
});

test('every command and flag that a page shows exists', () => {
  const { commands, options } = program();
  const unknown = PAGES.flatMap((page) => {
    const text = readFileSync(page, 'utf8').replaceAll('\\\n', '');
    return [...text.matchAll(/(?:^|\$ |`|\| |npx )rireki ([a-z]+)([^\n`|#&;]*)/gm)].flatMap(([, name, rest]) => {
      const command = commands.find((candidate) => candidate.name() === name);
      if (!command) return [`${page}: ${name}`];
      const known = ['--help', ...[...options, ...command.options].map(({ long }) => long)];
      const flags = rest.match(/(?<= )--[a-z-]+/g) ?? [];
      return flags.filter((flag) => !known.includes(flag)).map((flag) => `${page}: ${name} ${flag}`);
    });
  });
  assert.deepEqual(unknown, []);
});

test('every config that a page shows is valid', async () => {
  for (const page of PAGES) {
    for (const { language, title, content } of blocksOf(page)) {
      if (language !== 'yaml' || title || !/^(tables|pit):/m.test(content)) continue;
      const path = join(folderWith({ [page]: content }), page);
      await assert.doesNotReject(readConfig(path));
    }
  }
});

test("the README's first commands all run on its own files", async () => {
  const blocks = blocksOf('README.md');
  const cwd = folderWith(Object.fromEntries(blocks.flatMap(({ title, content }) => (title ? [[title, content]] : []))));
  const commands = blocks.flatMap(({ content }) => content.match(/(?<=^|^\$ )rireki .*/gm) ?? []);
  const { status, stdout, stderr } = await shell(`set -e\n${commands.join('\n')}`, { cwd });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /2022-03-02 10:00:00 +30\n/);
  assert.match(stderr, /bids: 2 deliveries already loaded; skipped/);
});

/** Durations and load times differ from run to run. */
function steady(output) {
  return output
    .replace(/[\d.]+ s\)/g, '… s)')
    .replace(/20\d\d-\d\d-\d\d \d\d:\d\d:\d\d\.\d+ */g, 'NOW ')
    .trimEnd();
}

/** A command, what it prints and, if `echo $?` follows it, its exit code. */
const COMMAND = /^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?/gm;

describe("a page's console blocks print and exit as it says, run in order in one folder", { concurrency: 2 }, () => {
  for (const page of PAGES.filter((page) => blocksOf(page).some(({ language }) => language === 'console'))) {
    test(page, async () => {
      const cwd = folderWith();
      for (const { language, title, content } of blocksOf(page)) {
        if (title) {
          mkdirSync(dirname(join(cwd, title)), { recursive: true });
          writeFileSync(join(cwd, title), content);
        }
        if (language !== 'console') continue;
        for (const [, command, expected, code = 0] of content.matchAll(COMMAND)) {
          const { stdout, status } = await shell(`exec 2>&1\n${command}`, { cwd });
          assert.equal(steady(stdout), steady(expected), `$ ${command}\n${stdout}`);
          assert.equal(status, Number(code), `the exit code of ${command} (show a failure with "$ echo $?")`);
        }
      }
    });
  }
});
