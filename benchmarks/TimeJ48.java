import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Builds J48 on the ARFF file that each line of stdin names, and prints the seconds and the leaves. */
public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        BufferedReader paths = new BufferedReader(new InputStreamReader(System.in));
        for (String path; (path = paths.readLine()) != null; ) {
            Instances table = new Instances(new BufferedReader(new FileReader(path)));
            table.setClassIndex(table.numAttributes() - 1);
            J48 tree = new J48();
            long started = System.nanoTime();
            tree.buildClassifier(table);
            System.out.println((System.nanoTime() - started) / 1e9 + " " + (long) tree.measureNumLeaves());
        }
    }
}
