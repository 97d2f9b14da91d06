import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { CLI } from '../support/cli.ts';

test('the built program requires no ES module, which Node before 20.19 and 22.12 cannot do', () => {
  const dist = dirname(CLI);
  const { dependencies } = JSON.parse(readFileSync(join(dist, '../package.json'), 'utf8'));
  const chunks = readdirSync(dist, { recursive: true }).filter((file) => file.endsWith('.cjs'));
  const required = chunks
    .flatMap((file) => [...readFileSync(join(dist, file), 'utf8').matchAll(/require\("([^"]+)"\)/g)])
    .map(([, name]) => name)
    .filter((name) => Object.keys(dependencies).some((dependency) => `${name}/`.startsWith(`${dependency}/`)));
  assert.ok(required.includes('pg'));
  const asOldNode = process.features.require_module ? ['--no-experimental-require-module'] : [];
  const script = `${JSON.stringify([...new Set(required)])}.forEach((name) => require(name))`;
  const { status, stderr } = spawnSync(process.execPath, [...asOldNode, '-e', script], { cwd: dist, encoding: 'utf8' });
  assert.equal(status, 0, `Add the module to BUNDLED in scripts/build.mjs.\n${stderr}`);
});
