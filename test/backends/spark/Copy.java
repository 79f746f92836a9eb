import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Passes args[0] through MapReduce to args[1], and prints the properties that further arguments name. */
public class Copy extends Configured implements Tool {
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf());
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    for (int i = 2; i < args.length; i++) System.out.println(job.getConfiguration().get(args[i]));
    return job.waitForCompletion(false) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Copy(), args));
  }
}
