// `npm run schemas` writes the schemas anew, by updating this snapshot.
import { expect, test } from 'vitest';
import { schemasOfInterface } from '../../support/type-schemas.js';

test("the responses' schemas match their types", async () => {
  const schemas = Object.entries(schemasOfInterface('apps/http/responses.ts', 'Responses'));
  const lines = schemas.map(([name, schema]) => `  "${name}": ${JSON.stringify(schema)}`);
  await expect(`{\n${lines.join(',\n')}\n}\n`).toMatchFileSnapshot('../../../apps/http/responses.schema.json');
});
