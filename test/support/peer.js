/** Calls between a parent and its forked child. Serves `handlers`, and gives a function that calls the other side's. */
export function peer(channel, handlers) {
  const pending = new Map();
  let count = 0;
  const send = (message) => channel.send(message, () => {});
  channel.on('message', async ({ id, method, args, result, error }) => {
    if (!method) return error ? pending.get(id).reject(new Error(error)) : pending.get(id).resolve(result);
    try {
      send({ id, result: await handlers[method](...args) });
    } catch ({ message }) {
      send({ id, error: message });
    }
  });
  channel.on('disconnect', () => pending.forEach(({ reject }) => reject(new Error('the process has gone'))));
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (!channel.connected) throw new Error('the process has gone');
      pending.set(++count, { resolve, reject });
      send({ id: count, method, args });
    });
}
