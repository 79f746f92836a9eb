import { pluralize, type Controller } from '../../../core/index.js';
import { InputError } from '../../../descriptors/index.js';
import { asAmount, command, print, type CommonFlags } from '../command.js';
import { withController } from '../controller.js';

type RemoveFlags = CommonFlags & { olderThan?: number; owner?: string; erase?: string };

export const removeCommand = command()
  .argument('[ids...]', "the jobs' ids")
  .option('--older-than <days>', 'all that ended at least this many days ago', asAmount)
  .option('--owner <name>', "with --older-than: only this owner's")
  .option('--erase <owner>', "all of this owner's jobs, and also the owner's runs, usage and changes")
  .action(async (ids: string[], options: RemoveFlags) => {
    const { olderThan, owner, erase } = options;
    const ways = [ids.length > 0, olderThan !== undefined, erase !== undefined].filter(Boolean);
    if (ways.length !== 1 || (owner !== undefined && olderThan === undefined)) {
      throw new InputError('name jobs by their ids, or give --older-than (with --owner if you like), or --erase');
    }
    const remove = async (controller: Controller): Promise<{ jobs: number; runs?: number }> => {
      if (erase !== undefined) return controller.erase(erase);
      if (olderThan !== undefined)
        return { jobs: await controller.removeEnded({ endedBeforeS: Date.now() / 1000 - olderThan * 86_400, owner }) };
      for (const id of new Set(ids)) await controller.remove(id);
      return { jobs: new Set(ids).size };
    };
    print(options, await withController(options, remove), ({ jobs, runs }) => {
      return `Removed ${pluralize(jobs, 'job')}${runs === undefined ? '' : ` and ${pluralize(runs, 'run')}`}.`;
    });
  });
