import { createRequire } from 'node:module';
import { z } from 'zod';
import type { Route } from './route.js';
import { components, error } from './schemas.js';

type Schema = z.core.JSONSchema.BaseSchema;

const uri = (id: string): string => `#/components/schemas/${id}`;
const OWNER = {
  name: 'Mapek-Owner',
  in: 'header',
  description: 'Lets an operator act as this owner.',
  schema: { type: 'string' },
};

/** The OpenAPI 3.1 document of these routes. */
export function openApiOf(routes: readonly Route[]): object {
  const { version } = createRequire(import.meta.url)('mapek/package.json') as { version: string };
  const schemas: Record<string, Schema> = {};
  const schemaOf = (schema: z.ZodType): Schema => {
    const json = z.toJSONSchema(schema, { io: 'input', metadata: names() });
    const { $schema, $defs, ...rest } = JSON.parse(JSON.stringify(json).replaceAll('#/$defs/', uri(''))) as Schema;
    Object.assign(schemas, $defs);
    return rest;
  };
  // Inside an object, a schema with a name becomes a reference.
  const json = (schema: z.ZodType): object => ({
    'application/json': { schema: schemaOf(z.object({ schema })).properties!.schema },
  });

  const paths: Record<string, Record<string, object>> = {};
  for (const {
    id,
    method,
    path,
    summary,
    access,
    query,
    headers = {},
    body,
    takesFile,
    status = 200,
    answer,
  } of routes) {
    const fields = Object.entries(query ? schemaOf(query).properties! : {});
    const taken = takesFile ? media(['application/octet-stream']) : body && json(body);
    (paths[path] ??= {})[method] = {
      operationId: id,
      summary,
      description: access === 'operator' ? 'For operators only.' : undefined,
      security: access === 'anyone' ? [] : undefined,
      parameters: [
        ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
          name,
          in: 'path',
          required: true,
          schema: { type: 'string' },
        })),
        ...fields.map(([name, schema]) => ({ name, in: 'query', description: (schema as Schema).description, schema })),
        ...Object.entries(headers).map(([name, description]) => ({ ...OWNER, name, description })),
        ...((access ?? 'owner') === 'owner' ? [OWNER] : []),
      ],
      requestBody: taken && { required: true, content: taken },
      responses: {
        [status]: { description: summary, content: Array.isArray(answer) ? media(answer) : json(answer) },
        default: { description: 'A refusal or a failure.', content: json(error) },
      },
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'mapek', version },
    // Relative to this document, wherever the API is mounted.
    servers: [{ url: '.' }],
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}

/** Descriptions come from zod's global registry. Names stay out of it, as the host may use the same ones. */
function names(): typeof z.globalRegistry {
  const registry = z.registry<z.GlobalMeta>();
  registry.get = (schema) => ({ ...z.globalRegistry.get(schema), ...components.get(schema) });
  return registry;
}

const media = (types: string[]): object => Object.fromEntries(types.map((type) => [type, {}]));
