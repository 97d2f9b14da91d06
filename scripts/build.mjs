// Builds dist/. With --no-types it leaves out the type declarations, which only the package needs.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

/** Libraries on the path of everyday commands. Node would spend longer finding their files than running them. */
const BUNDLED = [
  '@duckdb/node-api',
  'commander',
  'fastest-levenshtein',
  'lossless-json',
  'picomatch',
  'string-width',
  'tinyglobby',
  'yaml',
  'zod',
];
/** These ship only as ES modules, which our CommonJS cannot require before Node 20.19 and 22.12. */
BUNDLED.push('numfmt', 'saxen');

/** Commander loads child_process for subcommands that are programs of their own. We have none. */
const withoutChildProcess = {
  name: 'without-child-process',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      /node_modules.commander/.test(importer) ? { path, namespace: 'empty' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: '' }));
  },
};

/** Each `import()` in the source starts a chunk, so a command loads only what it uses. */
function splitProgram() {
  const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
  return build({
    entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: ['@duckdb/node-bindings', ...installed.filter((name) => !BUNDLED.includes(name))],
    inject: ['scripts/common-chunk.mjs'],
    plugins: [withoutChildProcess],
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
}

/** Node starts CommonJS sooner, but esbuild splits only ES modules, so each chunk is converted afterwards. */
async function bundleProgram() {
  const bundle = await splitProgram();
  mkdirSync('dist/chunks', { recursive: true });
  for (const { path, text } of bundle.outputFiles) {
    const { code } = await transform(text, {
      format: 'cjs',
      platform: 'node',
      target: 'node20',
      supported: { 'dynamic-import': false },
      // It only goes to createRequire, which takes a path as well.
      define: { 'import.meta.url': '__filename' },
      // Names stay, for the sake of stack traces.
      minifyWhitespace: true,
      minifySyntax: true,
      lineLimit: 200,
    });
    writeFileSync(path, code, { mode: code.startsWith('#!') ? 0o755 : 0o644 });
  }
  writeFileSync('dist/index.js', "export { open, RirekiError } from './index.cjs';\n");
  writeFileSync(
    'dist/for-bundlers.js',
    "import './provide-require.js';\nexport { open, RirekiError } from './index.cjs';\n",
  );
  copyFileSync('scripts/provide-require.mjs', 'dist/provide-require.js');
  // For scripts that name the command by this path.
  const launcher = "import { createRequire } from 'node:module';\ncreateRequire(import.meta.url)('./cli.cjs');\n";
  writeFileSync('dist/cli.js', `#!/usr/bin/env node\n${launcher}`, { mode: 0o755 });
  return bundle;
}

/** The viewer's page, with its libraries, so that it fetches nothing from elsewhere. */
function bundlePage() {
  const page = 'src/viewer/page';
  return build({
    entryPoints: [
      { in: `${page}/main.tsx`, out: 'page' },
      { in: `${page}/styles/index.css`, out: 'page' },
      { in: `${page}/index.html`, out: 'index' },
      { in: `${page}/icon.svg`, out: 'icon' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'dist/viewer',
    bundle: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
}

function writeLicences(bundles) {
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version}\n\n${file ? readFileSync(join(folder, file), 'utf8') : license}`;
  });
  writeFileSync('dist/BUNDLED-LICENSES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
}

function declareTypes() {
  const tsc = fileURLToPath(new URL('bin/tsc', import.meta.resolve('typescript/package.json')));
  execFileSync(process.execPath, [tsc, '--project', 'tsconfig.types.json'], { stdio: 'inherit' });
}

rmSync('dist', { recursive: true, force: true });
writeLicences(await Promise.all([bundleProgram(), bundlePage()]));
if (!process.argv.includes('--no-types')) declareTypes();
