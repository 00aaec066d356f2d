"""Every size that chooses a route or cuts work into blocks, with its reason.

These change the speed and the memory of a job, and never whether it keeps its promises.
ENTRIES counts stored values. Read a size as `tuning.NAME`, so that a test can change it.
The sizes above which input is refused are in `limits`; those of a file format are beside it.
"""

# Blocks, by the memory that they should stay in.

#: A temporary that is written and read again at once stays in a core's own cache.
BAND_ENTRIES = 2**17
#: The usual block: 2 MB of float64 stays in cache, and hides the cost of a call.
CACHED_ENTRIES = 2**18
#: The same, where blocks differ in dtype. One that is not copied may be twice as large.
CACHED_BYTES = 2**21
#: A block that is read only once need not stay in cache, and fewer calls are quicker.
SCANNED_ENTRIES = 2**20
#: A block for work with a high cost per call: a read from a store, SciPy, a compiled kernel.
LARGE_ENTRIES = 2**21
#: Rows that are gathered or made before they are used: 32 MB of float64 is small beside any budget.
BATCH_ENTRIES = 2**22
#: A block for a GPU or a cluster's worker, which is large enough to keep it busy.
REMOTE_ENTRIES = 2**24

# Blocks for one kind of work.

#: To sample rows against a sparse matrix's grain is to scan it, which is done only up to this size.
COUNTS_AGAINST_GRAIN_ENTRIES = 2**22
#: A sparse block that is copied, or summed into a small cross product.
SPARSE_COPY_ENTRIES = 2**19
#: In a column-major block, each column's run must be this long for the processor to fetch ahead,
PREFETCHED_BYTES = 2**14
#: but the whole block stays within this.
MOST_STRIDED_ENTRIES = 2**23
#: Rows over which BLAS repays repacking a wide panel, which it does for each block.
REPACKED_ROWS = 384
#: Scoring on more axes than this is bound by arithmetic, and gains from longer blocks.
WIDE_PANEL = 64
#: Rows of a cross product's block: enough that adding up the blocks' products costs little.
LEAST_CROSS_ROWS, MOST_CROSS_ROWS = 2048, 8192
#: Rows of bytes whose products are still exact in float32, for wide and for narrow data.
WIDE_BYTE_ROWS, NARROW_BYTE_ROWS = 1024, 1536
#: A block of a QR, which passes over it once for each column.
QR_ENTRIES = 2**16
#: Rows in a block of tall, thin vectors: fewer would leave a thread too little to do.
LEAST_BASIS_ROWS, LEAST_AXES_ROWS = 1536, 1024
#: Rows of a frame's columns that are joined at once: enough to hide one call for each column.
JOINED_ROWS = 2048
#: A sparse matrix is read against its storage order in this many slabs; each scans every index.
SLABS_AGAINST_GRAIN = 12
#: A block of distances or of a kernel matrix, which is made and multiplied while in cache.
KERNEL_MATRIX_ENTRIES = 2**19
#: A matrix's symmetry is checked in squares of this side, which stay in cache.
SYMMETRY_TILE = 256
#: Compression tries its settings on a sample of rows, which is far quicker than on all of them.
COMPRESSION_SAMPLE_ENTRIES, COMPRESSION_SAMPLE_ROWS = 2**22, 2**14
#: A robust fit looks for the bulk in a sample of this size, and of between this many rows.
ROBUST_SAMPLE_ENTRIES, ROBUST_SAMPLE_ROWS = 2**22, (201, 1501)
#: Missing cells that are rebuilt at once. Each takes a row of scores and a row of the axes.
REBUILT_CELLS = 2**14
#: Small batches of a stream that may wait to be joined, since each holds an array's overhead.
WAITING_BATCHES = 2**14
#: A Dask array is cut into rows afresh where joining its chunks side by side would exceed this.
JOINED_CHUNK_BYTES = 2**28

# Files.

#: One read of an array file, which is still in cache when it is multiplied.
WINDOW_BYTES = 2**19
#: Windows in one memory map, and in one band of columns: both cost far more to set up.
WINDOWS_PER_MAP, WINDOWS_PER_BAND = 32, 64
#: Skipping less than this of a row saves less than the extra call costs.
SKIPPED_BYTES = 2**14
#: Text that is parsed at once: enough to keep the threads of polars busy.
TEXT_CHUNK_BYTES = 2**24
#: A .npy file up to this size is loaded whole, which is quicker than reading it in each pass.
LOADED_FILE_BYTES = 2**25
#: The same for HDF5 and Zarr, whose passes are slower.
LOADED_STORE_BYTES = 2**26
#: Below this, loading polars takes longer than parsing a table, or Matrix Market, without it.
FAST_TABLE_BYTES, FAST_MARKET_BYTES = 2**18, 2**22
#: Below this many cells, a call of polars costs more than a Python loop.
SHORT_COLUMN_CELLS = 2000

# Small inputs, for which calls and copies cost more than arithmetic.

#: Up to here, a fit takes the shortcut: one cross product and one `eigh`.
SHORTCUT_ENTRIES, SHORTCUT_COLUMNS = 2**19, 128
#: Up to here, rows are scored by one NumPy expression, without a pass.
SMALL_SCORED_ENTRIES = 2**12
#: Up to here, Householder QR of the axes is quicker than Cholesky QR.
SMALL_AXES_ENTRIES = 2**15
#: Below this, a first block is shifted without asking whether it is centred enough already.
SAMPLED_BLOCK_ENTRIES = 2**14
#: Below this, float64 costs nothing that anyone would notice.
FLOAT32_ENTRIES = 2**16
#: Up to here, keeping what `partial_fit` needs costs nothing.
RESUMABLE_ENTRIES = 2**16
#: Up to here, parts or a selection of a dense matrix are copied into one array for quicker passes.
COPIED_DENSE_ENTRIES = 2**20
#: Up to here, a sparse matrix is copied into the storage order that suits its shape.
COPIED_SPARSE_ENTRIES = 2**21
#: Up to here, a matrix is copied with its missing cells filled, instead of filled in each pass.
COPIED_FILLED_ENTRIES = 2**23
#: Prepared rows are copied instead of prepared in each pass, up to the first size, and up to the
#: second if they take at most half the room of the raw ones.
COPIED_PREPARED_BYTES, MOST_COPIED_PREPARED_BYTES = 2**24, 2**28

# Threads and compiled kernels, which must repay starting them.

#: Up to here, one thread is quicker for sparse data, and for dense data, whose values cost less.
THREADED_SPARSE_ENTRIES, THREADED_DENSE_ENTRIES = 2**18, 2**21
#: Starting threads takes about half of this.
THREADED_SECONDS = 1e-3
#: A product that takes longer gains more from our threads than an iteration loses without BLAS's.
OWN_THREADS_SECONDS = 3e-4
#: Threads share one cross product where that puts this many times as many of them to work,
SHARING_GAIN = 1.3
#: in tiles that are wide enough to repay packing their operands,
LEAST_TILE_COLUMNS = 48
#: and each thread prepares at least this much of a block.
SHARED_BAND_ENTRIES = 2**16
#: Values for each column that repay clearing and merging a worker's own sum of products.
OWN_SUM_VALUES = 16
#: A first pass over fewer values would not repay loading the kernels,
COMPILED_SUMS_ENTRIES = 2**22
#: nor would a shorter iteration,
COMPILED_SECONDS = 0.015
#: unless it is sparse and has this many, since SciPy's products are four times slower,
COMPILED_SPARSE_ENTRIES = 50_000
#: nor would scoring sparse rows in fewer multiply-adds.
COMPILED_SCORING_WORK = 2**22
#: A block of float16 this large repays the call to a kernel that converts it.
WIDENED_ENTRIES = 2**14
#: On wider rows BLAS beats the compiled cross product: with AVX2, and with AVX-512 or on bytes.
COMPILED_CROSS_COLUMNS, MOST_COMPILED_CROSS_COLUMNS = 640, 1536
#: The same for wider integers, which BLAS multiplies in float32.
COMPILED_INTEGER_COLUMNS = 128

# Solvers.

#: From this density on, a sparse block's cross product is quicker through BLAS.
DENSE_CROSS_DENSITY = 0.045
#: Against a compiled kernel, that takes this density.
COMPILED_CROSS_DENSITY = 0.12
#: A cross product up to this size is always quicker to form than to iterate on.
NEVER_ITERATE_SIZE = 64
#: Measuring float32's rounding takes a pass, which repays itself only from this size on.
MEASURED_ROUNDING_SIZE = 128
#: Up to this size, `eigh` takes milliseconds: too few to repay iterating, or BLAS's threads.
QUICK_EIGH_SIZE = 400
#: From this size on, a kernel multiplies a formed cross product quicker than BLAS does.
COMPILED_MATRIX_SIZE = 1200
#: From this size on, finding only some eigenvectors repays loading SciPy.
PARTIAL_EIGH_SIZE = 320
#: For more than this share of them, in float32 and float64, some processors find them all sooner.
PARTIAL_EIGH_SHARES = 0.24, 0.1
#: Below this size, SciPy's threads lose more to NumPy's, which are still spinning, than they gain.
THREADED_REDUCTION_SIZE = 1400
#: From this size on, LAPACK takes long enough that Ctrl-C must be able to end the wait.
INTERRUPTIBLE_SIZE = 1600
#: Up to this many points, MDS finds its whole spectrum without being asked.
WHOLE_SPECTRUM_POINTS = 2000

# Working memory.

#: What a fit may always use, however small its input.
LEAST_ALLOWANCE_BYTES = 200 * 10**6
#: What one pass may use where no plan says otherwise.
PASS_ALLOWANCE_BYTES = 2**27
#: What a stream may use where `memory` is not given.
STREAM_BYTES = 2**32
#: Loading LLVM takes most of this, so a smaller budget does without the compiled kernels.
KERNEL_BYTES = 100 * 10**6
#: IDs and labels up to this many cells are kept even where no output needs them, for messages.
ALWAYS_KEPT_LABELS = 200_000

# Cross products in 16-bit integers.

#: Fewer multiplications would not repay loading the kernels.
PAIRED_PRODUCTS = 4 * 10**9
#: On narrower rows, packing costs more than the products save: for exact and for rounded integers,
PAIRED_COLUMNS, ROUNDED_COLUMNS = 128, 256
#: and for column-major data, which must be copied first.
PAIRED_STRIDED_COLUMNS = 768
#: With fewer rows than these, rounding would often miss the contract, and the pass be wasted.
ROUNDED_ROWS, ROUNDED_ROWS_PER_COLUMN = 8192, 5
#: With more of the components wanted, the smallest are nearly always too fine for it.
ROUNDED_SHARE_OF_COMPONENTS = 0.5
#: float64 rows are rounded too, if they have this many columns for each pair that is corrected.
CORRECTED_COLUMNS_PER_PAIR = 10
#: Large values need short runs, and below this many rows ending each costs all that is gained.
SHORTEST_PAYING_RUN = 32
#: Each thread has a cross product of its own up to this size, which stays in its cache.
OWN_CROSS_BYTES = 2**22

#: Indicators of categories are dense, at a byte each, where this share of a row is not zero.
DENSE_INDICATOR_SHARE = 1 / 16

#: From this many genotype calls on, a kernel decodes them.
COMPILED_CALLS = 2**22
#: Up to this many calls are decoded as float64, and more as float32.
FLOAT64_CALLS = 2**25

#: From this many symbols on, the entropy coder's loops are compiled: sooner, if others are.
COMPILED_SYMBOLS = 2**14
#: The most scores, and rows, from which compression learns its clusters.
CLUSTERED_ENTRIES, CLUSTERED_ROWS = 2**25, 2**16
