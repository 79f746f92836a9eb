import type { Session } from './database.js';

/** Format 2 stores each job's inputs, and names the spending cap's claim by a key rather than a sentence. */
export const format2 = {
  schema: (): string => `
    create table mapek_inputs (job_id text primary key, body text not null);
    update mapek_claims set name = 'spending' where name = 'funds under the spending cap';
    update mapek_assignments
      set body = replace(body, '{"name":"funds under the spending cap",', '{"name":"spending","label":"funds under the spending cap",')
      where token in (select token from mapek_attempts where phase <> 'closed')`,

  async data({ query }: Session): Promise<void> {
    // Format 1 kept a study's inputs with its first attempt.
    const studies = await query(
      `select job_id, mapek_assignments.body from mapek_attempts join mapek_assignments using (token)
       where number = 1 and job_id in (select id from mapek_jobs where lease is not null)`,
      [],
    );
    for (const [id, body] of studies as [string, string][]) {
      const { inputs } = JSON.parse(body) as { inputs?: unknown };
      if (inputs) await query('insert into mapek_inputs (job_id, body) values (?, ?)', [id, JSON.stringify(inputs)]);
    }
  },
};
