from criteria import is_wanted

with open(snakemake.output[0], "w") as output:  # noqa: F821
    output.writelines(f"{number}\n" for number in range(100) if is_wanted(number))
