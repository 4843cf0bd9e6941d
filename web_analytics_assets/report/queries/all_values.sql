-- Every value of one dimension.
from breakdown_counts where dimension = $dimension order by size desc, previous_size desc, value, kind
