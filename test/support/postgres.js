import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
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

/** A relay to the database. After `failOver`, its open connections stay up but carry nothing, and new ones work. */
export async function silentFailover(url) {
  const [target, sockets] = [new URL(url), []];
  const relay = createServer((client) => {
    const server = connect(Number(target.port), target.hostname);
    for (const socket of [client, server]) sockets.push(socket.on('error', () => {}));
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  return {
    url: url.replace(`:${target.port}/`, `:${relay.address().port}/`),
    failOver: () => sockets.forEach((socket) => socket.unpipe().pause()),
    close() {
      relay.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
