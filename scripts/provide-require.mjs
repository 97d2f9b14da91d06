// Only bundlers load this file, through the `module` condition in package.json. Rireki and its drivers are CommonJS,
// and in a bundle that is an ES module they find no `require`. A bundle that is CommonJS has no `import.meta.url`.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

if (import.meta.url) {
  globalThis.require ??= createRequire(import.meta.url);
  globalThis.__filename ??= fileURLToPath(import.meta.url);
}
