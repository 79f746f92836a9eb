import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Hono } from 'hono';
import { etag } from 'hono/etag';
import { ICON, PAGE } from './page.js';
import type { HonoEnv } from '../app.js';
import { STYLE } from './style.js';

// Inline styles are allowed because Plot puts a style sheet into each chart.
const CONTENT_SECURITY_POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";
const TYPES: Record<string, string> = { js: 'text/javascript', css: 'text/css', svg: 'image/svg+xml' };

type AssetSource = () => Promise<Buffer | string> | string;

/** Serves the dashboard's page and assets. They hold no data, so they need no token. */
export function addDashboard(app: Hono<HonoEnv>): void {
  app.get('/', (context) => {
    const { originalUrl = '/' } = context.env.incoming as { originalUrl?: string };
    // The page's URLs are relative, so its own must end in a slash.
    const mount = originalUrl.split('?')[0]!.split('/').at(-1);
    if (mount) return context.redirect(`./${mount}/`);
    return context.html(PAGE, 200, {
      'content-security-policy': CONTENT_SECURITY_POLICY,
      'referrer-policy': 'same-origin',
    });
  });

  let sources: Map<string, AssetSource> | undefined;
  const gzipped = new Map<string, Promise<Buffer>>();
  app.get('/assets/:name{.+}', etag({ weak: true }), async (context) => {
    const name = context.req.param('name');
    const source = (sources ??= sourcesByName()).get(name);
    if (!source) return context.notFound();
    const type = `${TYPES[name.split('.').at(-1)!]}; charset=utf-8`;
    const headers = { 'content-type': type, 'cache-control': 'no-cache', vary: 'accept-encoding' };
    if (!context.req.header('accept-encoding')?.includes('gzip'))
      return new Response((await source()) as BodyInit, { headers });
    if (!gzipped.has(name)) gzipped.set(name, promisify(gzip)(await source()));
    return new Response((await gzipped.get(name)) as BodyInit, { headers: { ...headers, 'content-encoding': 'gzip' } });
  });
}

function sourcesByName(): Map<string, AssetSource> {
  const plot = createRequire(import.meta.url).resolve('@observablehq/plot');
  const d3 = createRequire(plot).resolve('d3');
  return new Map<string, AssetSource>([
    ['dashboard.js', () => readFile(new URL('dashboard.js', import.meta.url))],
    ['d3.js', () => readFile(join(d3, '../../dist/d3.min.js'))],
    ['plot.js', () => readFile(join(plot, '../../dist/plot.umd.min.js'))],
    ['style.css', () => STYLE],
    ['icon.svg', () => ICON],
  ]);
}
