import com.fasterxml.jackson.core.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.store.MMapDirectory;

/**
 * Lucene's side of the benchmarks; lucene.py runs it.
 *
 * <pre>
 * index CORPUS FOLDER MERGE   prints the seconds that loading and committing took
 * update CORPUS FOLDER        replaces the documents that have the same ids
 * search FOLDER               answers each line of tab-separated input with one line
 * </pre>
 *
 * With -Dcut=true, texts are already cut into terms, with spaces between them.
 */
public class LuceneDriver {
    private static final JsonFactory JSON = new JsonFactory();
    private static final int BATCH = 1000;

    /** Written to so that the compiler cannot drop a search. */
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        if (args[0].equals("index")) {
            index(Path.of(args[1]), Path.of(args[2]), Boolean.parseBoolean(args[3]), false);
        } else if (args[0].equals("update")) {
            index(Path.of(args[1]), Path.of(args[2]), false, true);
        } else {
            serve(Path.of(args[1]));
        }
    }

    static void index(Path corpus, Path folder, boolean merge, boolean update) throws Exception {
        long start = System.nanoTime();
        var analyzer = Boolean.getBoolean("cut") ? new WhitespaceAnalyzer() : new StandardAnalyzer();
        var config = new IndexWriterConfig(analyzer);
        config.setRAMBufferSizeMB(256).setUseCompoundFile(false);
        config.getMergePolicy().setNoCFSRatio(0);
        int threads = Runtime.getRuntime().availableProcessors();
        try (var writer = new IndexWriter(new MMapDirectory(folder), config);
                var lines = Files.newBufferedReader(corpus);
                var pool = Executors.newFixedThreadPool(threads)) {
            Callable<Void> work = () -> addAll(lines, writer, update);
            for (var done : pool.invokeAll(Collections.nCopies(threads, work))) {
                done.get();
            }
            writer.commit();
            System.out.println((System.nanoTime() - start) / 1e9);
            if (merge) {
                writer.forceMerge(1);
            }
        }
    }

    static Void addAll(BufferedReader lines, IndexWriter writer, boolean update)
            throws IOException {
        var id = new StringField("id", "", Field.Store.NO);
        var text = new TextField("text", "", Field.Store.NO);
        var source = new StoredField("source", new byte[0]);
        var document = List.of(id, text, source);
        for (var batch = nextBatch(lines); !batch.isEmpty(); batch = nextBatch(lines)) {
            for (String line : batch) {
                byte[] bytes = line.getBytes(StandardCharsets.UTF_8);
                try (var parser = JSON.createParser(bytes)) {
                    parser.nextToken();
                    for (String name; (name = parser.nextFieldName()) != null; ) {
                        parser.nextToken();
                        if (name.equals("id") || name.equals("text")) {
                            (name.equals("id") ? id : text).setStringValue(parser.getText());
                        }
                    }
                }
                source.setBytesValue(bytes);
                if (update) {
                    writer.updateDocument(new Term("id", id.stringValue()), document);
                } else {
                    writer.addDocument(document);
                }
            }
        }
        return null;
    }

    static synchronized List<String> nextBatch(BufferedReader lines) throws IOException {
        var batch = new ArrayList<String>(BATCH);
        for (String line; batch.size() < BATCH && (line = lines.readLine()) != null; ) {
            batch.add(line);
        }
        return batch;
    }

    static void serve(Path folder) throws IOException {
        var searcher = new IndexSearcher(DirectoryReader.open(new MMapDirectory(folder)));
        searcher.setQueryCache(null);
        var queries = new HashMap<String, List<Query>>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            String[] request = line.split("\t");
            if (request[0].equals("state")) {
                var reader = searcher.getIndexReader();
                System.out.println(reader.leaves().size() + "\t" + reader.numDeletedDocs());
                continue;
            }
            String kind = request[1];
            var answer = new StringJoiner("\t");
            if (request[0].equals("prepare")) {
                var texts = Arrays.stream(request).skip(2);
                queries.put(kind, texts.map(text -> query(kind, text.split(" "))).toList());
            } else {
                for (Query query : queries.get(kind)) {
                    answer.add(
                            request[0].equals("time")
                                    ? time(searcher, query, Integer.parseInt(request[2]), request[3])
                                    : countAndScores(searcher, query));
                }
            }
            System.out.println(answer);
        }
    }

    static Query query(String kind, String[] words) {
        if (kind.equals("phrase")) {
            return new PhraseQuery("text", words);
        }
        if (kind.equals("term")) {
            return new TermQuery(new Term("text", words[0]));
        }
        var occur = kind.equals("and") ? BooleanClause.Occur.MUST : BooleanClause.Occur.SHOULD;
        var builder = new BooleanQuery.Builder();
        for (String word : words) {
            builder.add(new TermQuery(new Term("text", word)), occur);
        }
        return builder.build();
    }

    static String time(IndexSearcher searcher, Query query, int k, String counting)
            throws IOException {
        // Pruning starts after k hits, rather than the default thousand.
        int countUpTo = counting.equals("together") ? Integer.MAX_VALUE : k;
        boolean secondPass = counting.equals("separate");
        long start = System.nanoTime();
        if (k == 0) {
            sink = searcher.count(query);
            return Long.toString(System.nanoTime() - start);
        }
        TopDocs top = searcher.search(query, new TopScoreDocCollectorManager(k, countUpTo));
        boolean unknown = top.totalHits.relation() != TotalHits.Relation.EQUAL_TO;
        sink = secondPass && unknown ? searcher.count(query) : top.totalHits.value();
        return Long.toString(System.nanoTime() - start);
    }

    static String countAndScores(IndexSearcher searcher, Query query) throws IOException {
        var answer = new StringBuilder().append(searcher.count(query));
        for (ScoreDoc hit : searcher.search(query, 10).scoreDocs) {
            answer.append(' ').append(hit.score);
        }
        return answer.toString();
    }
}
