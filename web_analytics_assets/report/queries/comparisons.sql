-- How each pair of methods differs, over all history.
select * from marts.identity_method_comparison order by comparison_name desc
