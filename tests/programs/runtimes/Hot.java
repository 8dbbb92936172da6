/** Spends its time in outer > middle > inner, for as many rounds as it is told. */
public class Hot {
    static volatile int sink;

    static int inner(int seed) {
        int value = seed;
        for (int step = 0; step < 20000; step++)
            value = value * 31 + (value >>> 7);
        return value;
    }

    static int middle(int seed) {
        return inner(seed) + 1;
    }

    static void outer(long rounds) {
        for (long round = 0; round < rounds; round++)
            sink = middle(sink);
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        outer(Long.parseLong(arguments[0]));
    }
}
