import type { Command } from 'commander';

interface CommandEntry {
  name: string;
  description: string;
  load(): Promise<Command>;
}

/** The commands, under their headings in `--help`. Only the one that runs is loaded, which keeps start-up short. */
export const COMMANDS: Record<string, CommandEntry[]> = {
  Jobs: [
    {
      name: 'init',
      description: 'write a small job to start from',
      load: async () => (await import('./jobs/init.js')).initCommand,
    },
    {
      name: 'validate',
      description: 'check that a job is consistent and can be planned',
      load: async () => (await import('./jobs/validate.js')).validateCommand,
    },
    {
      name: 'plan',
      description: "rank a job's configurations, with reasons; runs nothing",
      load: async () => (await import('./jobs/plan.js')).planCommand,
    },
    {
      name: 'dry-run',
      description: "simulate a job's leading candidates many times; runs nothing",
      load: async () => (await import('./jobs/dry-run.js')).dryRunCommand,
    },
    {
      name: 'rehearse',
      description: "feed a stream of jobs, or the site's history, to a controller in simulated time",
      load: async () => (await import('./jobs/rehearse.js')).rehearseCommand,
    },
    {
      name: 'run',
      description: 'plan a job, run it, wait for it and learn from it',
      load: async () => (await import('./jobs/run.js')).runCommand,
    },
    {
      name: 'jobs',
      description: 'list and search jobs, the newest first',
      load: async () => (await import('./jobs/jobs.js')).jobsCommand,
    },
    {
      name: 'job',
      description: 'show one job: why it waits, and what its attempts were given and used',
      load: async () => (await import('./jobs/job.js')).jobCommand,
    },
    {
      name: 'logs',
      description: "print a job's standard output",
      load: async () => (await import('./jobs/logs.js')).logsCommand,
    },
    {
      name: 'cancel',
      description: 'stop a job or a pipeline, and wait until it has stopped',
      load: async () => (await import('./jobs/cancel.js')).cancelCommand,
    },
    {
      name: 'remove',
      description: 'delete ended jobs and their files; runs and usage stay',
      load: async () => (await import('./jobs/remove.js')).removeCommand,
    },
    {
      name: 'usage',
      description: 'show what jobs have consumed, and what sizing has saved',
      load: async () => (await import('./jobs/usage.js')).usageCommand,
    },
    {
      name: 'changes',
      description: "list the changes of jobs' statuses after a cursor",
      load: async () => (await import('./jobs/changes.js')).changesCommand,
    },
    {
      name: 'doctor',
      description: 'check the knowledge base and each backend, and say what to fix',
      load: async () => (await import('./jobs/doctor.js')).doctorCommand,
    },
  ],
  History: [
    {
      name: 'advise',
      description: 'say what the jobs in a log should request, and what that would have saved',
      load: async () => (await import('./advise.js')).adviseCommand,
    },
    {
      name: 'history',
      description: 'list, import, export and forget the runs that plans learn from',
      load: async () => (await import('./history/index.js')).historyCommand,
    },
    {
      name: 'backtest',
      description: 'replay the history and show how well each run was predicted',
      load: async () => (await import('./backtest.js')).backtestCommand,
    },
  ],
  Simulation: [
    {
      name: 'simulate',
      description: "simulate a scenario's policies side by side",
      load: async () => (await import('./simulation/simulate.js')).simulateCommand,
    },
    {
      name: 'replay',
      description: 'run a trace of VMs or jobs through a simulated site',
      load: async () => (await import('./simulation/replay.js')).replayCommand,
    },
    {
      name: 'forecast',
      description: "forecast a workflow's makespan and bill on rented VMs",
      load: async () => (await import('./simulation/forecast.js')).forecastCommand,
    },
    {
      name: 'fit',
      description: "fit distributions to a trace's arrivals and lifetimes",
      load: async () => (await import('./simulation/fit.js')).fitCommand,
    },
    {
      name: 'simulate-part',
      description: 'do one part of "simulate --on"; its nodes run this',
      load: async () => (await import('./simulation/simulate-part.js')).simulatePartCommand,
    },
  ],
  Services: [
    {
      name: 'site',
      description: 'monitor a data centre, and place and migrate its VMs',
      load: async () => (await import('./site/index.js')).siteCommand,
    },
    {
      name: 'serve',
      description: 'serve the HTTP API and the dashboard',
      load: async () => (await import('./serve.js')).serveCommand,
    },
  ],
};
