import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Context, Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { type ErrorCode, RirekiError } from '../model/errors.ts';
import type { Session } from '../store/session.ts';
import { chosenDatabase } from '../store/session.ts';
import { commandLine, databaseLabel, sqlCommandLine } from './commands.ts';
import { download, FORMATS, type Format, fileName } from './downloads.ts';
import type { Reply, ViewName } from './replies.ts';
import { logSizeOf } from './views/facts.ts';
import { planOf, reading, VIEW_NAMES } from './views/index.ts';
import { Question } from './views/view.ts';

export interface AppOptions {
  /** The `--db` with which the viewer was started, if any. */
  db?: string;
  /** The folder of the built page. */
  assets: string;
  /** Told of our own faults, whose details stay off the page. */
  onFault(error: unknown): void;
}

const ASSETS = { 'page.js': 'text/javascript', 'page.css': 'text/css', 'icon.svg': 'image/svg+xml' };
/** Any port, for the sake of tunnels. */
const OWN_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const STATUSES: Partial<Record<ErrorCode, 400 | 404 | 503>> = {
  usage: 400,
  limit: 400,
  not_found: 404,
  busy: 503,
  connection: 503,
};

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

const questionOf = ({ req }: Context) => new Question(new URL(req.url).searchParams);

export function appOf(session: Session, options: AppOptions): Hono {
  const asset = (name: string) => readFile(join(options.assets, name), 'utf8');

  function failure(error: unknown, { req }: Context) {
    if (error instanceof RirekiError) return { message: error.message, status: STATUSES[error.code] ?? (500 as const) };
    if (!req.raw.signal.aborted) options.onFault(error);
    return {
      message: 'Rireki failed unexpectedly. The terminal of `rireki ui` has the details.',
      status: 500 as const,
    };
  }

  const database = chosenDatabase(options.db, session.config);
  const whereabouts = {
    db: database === session.config.database ? undefined : database,
    config: typeof session.options.config === 'string' ? session.options.config : undefined,
  };

  async function reply(context: Context, view: ViewName): Promise<Response> {
    const question = questionOf(context);
    const learned: Reply = { database: databaseLabel(database), tables: [], recipes: [] };
    try {
      await reading(session, async (read) => {
        learned.tables = read.catalog.tables.map(({ name }) => name);
        learned.logSize = await logSizeOf(read, question.text('table'));
        const plan = await planOf(read, view, question, learned);
        learned.content = await plan.content();
        learned.recipes = plan.results.map(({ query, words }) => {
          const sql = query.render(read.workspace.dialect);
          return { sql, command: words ? commandLine(words, whereabouts) : sqlCommandLine(sql, whereabouts) };
        });
      });
      return context.json(learned);
    } catch (error) {
      const { message, status } = failure(error, context);
      return context.json({ ...learned, error: message }, status);
    }
  }

  function file(context: Context, view: ViewName, format: Format): Promise<Response> {
    const question = questionOf(context);
    const wantsBeliefs = view === 'key' && question.parameters.has('beliefs');
    return reading(session, async (read) => {
      const result = (await planOf(read, view, question)).results[wantsBeliefs ? 1 : 0];
      if (!result) throw new RirekiError('usage', 'This address names no key. Add &key=VALUE.');
      return download(result, fileName(question.text('table') ?? 'rireki', result), format, context.req.raw.signal);
    });
  }

  const app = new Hono();
  app.use(HEADERS, async (context, next) => {
    const { req } = context;
    // A page elsewhere can point its own name at this machine, or embed our addresses to make us run queries.
    const isEmbedded = /-site$/.test(req.header('Sec-Fetch-Site') ?? '') && req.header('Sec-Fetch-Dest') !== 'document';
    if (!OWN_HOST.test(req.header('Host') ?? '') || isEmbedded) {
      return context.text('The viewer answers only its own page, at localhost or 127.0.0.1.\n', 403);
    }
    if (req.method !== 'GET') return context.text('The viewer only reads.\n', 405, { Allow: 'GET' });
    await next();
    context.header('Cache-Control', 'no-store');
  });
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(`/${name}`, async (context) =>
      context.body(await asset(name), 200, { 'Content-Type': `${type}; charset=utf-8` }),
    );
  }
  app.on('GET', ['/', ...VIEW_NAMES.map((view) => `/${view}`)], async (context) =>
    context.html(await asset('index.html')),
  );
  for (const view of VIEW_NAMES) {
    app.get(`/${view}.json`, (context) => reply(context, view));
    for (const format of FORMATS) app.get(`/${view}.${format}`, (context) => file(context, view, format));
  }
  app.get('/log-size.json', async (context) =>
    context.json(await reading(session, (read) => logSizeOf(read, questionOf(context).text('table')))),
  );
  app.notFound((context) => context.text('There is no such page. Start at /.\n', 404));
  app.onError((error, context) => {
    const { message, status } = failure(error, context);
    return context.text(`${message}\n`, status);
  });
  return app;
}
