import { randomBytes } from 'node:crypto';
import pg from 'pg';

export const SERVER = process.env.MAPEK_TEST_POSTGRES;

/** Runs one statement on a connection of its own, and gives the rows. */
export async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of an empty database. */
export async function newDatabase() {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await query(`${SERVER}/postgres`, `create database ${name}`);
  return `${SERVER}/${name}`;
}
